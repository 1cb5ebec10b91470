"""How a parameter is declared: once, with unit, range, meaning and source."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Untuned:
    """Marks a nested record whose parameters `wattsplit tune` leaves alone unless they are named."""


@dataclass(frozen=True)
class Param:
    """Goes in `Annotated`. File checking, the reference page and the C struct derive from it.

    `tune` is the range that `wattsplit tune` searches; without it the parameter keeps its value.
    """

    unit: str
    low: float
    high: float
    meaning: str
    source: str = "assumed"
    tune: tuple[float, float] | None = None
