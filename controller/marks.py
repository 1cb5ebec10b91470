"""Marks for a strategy's record fields. They go in `Annotated`."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Traced:
    """This field of the strategy's state becomes a column of the trace."""


@dataclass(frozen=True)
class Signal:
    """This field comes from CAN, converted to this unit ("" for a fraction);
    while its frame is missing or bad it holds its default.

    `name` is `Message.Signal` in the DBC; without it, the signal map binds the field by its own name.
    """

    name: str = ""
    unit: str | None = None
