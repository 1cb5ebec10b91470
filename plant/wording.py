"""How one kind of plant's results are named in tables and reports."""

from collections.abc import Mapping
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Measure:
    """A key of the summary, with its heading in a narrow column, its format, and its full name with unit."""

    key: str
    heading: str
    form: str
    label: str = ""


@dataclass(frozen=True)
class Wording:
    """Keys are those of the summary, and columns those of the trace."""

    #: What the vehicle consumes, such as "Hydrogen".
    fuel: str
    #: A run's table after distance and time: labels, each with a format over the summary. A row with a None is dropped.
    rows: tuple[tuple[str, str], ...]
    #: The labels of the rows that a report prints large.
    headline: tuple[str, ...]
    #: The columns of `compare`. Those with a label are summed over routes, and `tune` shows them.
    measures: tuple[Measure, ...]
    #: The two summed measures that a comparison plots against each other: wear, and then cost.
    trade_off: tuple[str, str]
    #: Columns in W, with their names. The last is the main source.
    powers: Mapping[str, str]
    #: Keys that are true when a run went wrong: a short flag, and a sentence.
    flags: Mapping[str, tuple[str, str]] = field(default_factory=dict)
    #: Sinks of the energy audit that come straight out of one source.
    lost_by: Mapping[str, str] = field(default_factory=dict)

    @property
    def totals(self) -> tuple[Measure, ...]:
        return tuple(each for each in self.measures if each.label)


def fuel_measures(heading: str, fuel: str, form: str) -> tuple[Measure, ...]:
    """The first columns of any vehicle that has fuel and an optimum."""
    return (
        Measure("fuel_kg", heading, form, f"{fuel}, kg"),
        Measure("fuel_corrected_kg", "Corrected", form, f"{fuel} at equal charge, kg"),
        Measure("fuel_corrected_normalised", "Of worst", ".3f"),
        Measure("gap_to_optimum", "Gap", "z.2%"),
        Measure("worst_gap_to_optimum", "Worst gap", "z.2%"),
        Measure("soc_end", "End charge", ".1%"),
    )


TRAVEL_TIME = Measure("travel_time_s", "Time s", ".0f", "Travel time, s")
