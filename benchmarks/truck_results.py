"""Prints the tables of docs/predictive.md: python benchmarks/truck_results.py MEASURED_ROUTE ..."""

import sys

import wattsplit

PAIR = ("heuristic", "predictive")
WIRES = "40-60,100-120"
UPSETS = {
    "None": {},
    "Preview 15% too slow": {"speed_factor": 0.85},
    "Preview 15% too fast": {"speed_factor": 1.15},
    "Payload 30% lighter than told": {"extra_mass_kg": -5100},
    "Payload 30% heavier than told": {"extra_mass_kg": 5100},
    "70 kWh battery": {"battery.energy_j": 252e6},
    "Catenary added": {"pantograph.live": True},
    "That catenary announced, but dead": {"pantograph.live": False},
}


def row(*cells):
    print(f"| {' | '.join(cells)} |", flush=True)


def compared(vehicle="fc-truck", routes=(), strategies=PAIR, **settings):
    return wattsplit.compare(vehicle, routes, strategies, settings=settings).summary["strategies"]


def strategies(routes):
    for name, each in compared(routes=routes, strategies=("load-follower", "pid", *PAIR)).items():
        form = "{fuel_kg:.2f};{fuel_corrected_kg:.2f};{gap_to_optimum:.1%};{worst_gap_to_optimum:.1%};"
        row(f"`{name}`", *(form + "{degradation_index:,.0f};{starved_s:.0f}").format(**each).split(";"))


def beside_the_paper(routes):
    for vehicle, name, roads in (("fc-truck-paper", "generated", ()), ("fc-truck", "measured", routes)):
        for arrival in (0.6, 0.3):
            old, new = compared(vehicle, roads, arrival_soc=arrival).values()
            changes = (new[key] / old[key] - 1 for key in ("fuel_kg", "fuel_corrected_kg", "degradation_index"))
            row(f"`{vehicle}`, {name} routes", f"{arrival:.0%}", *(f"{each:+.1%}" for each in changes))


def upsets(files):
    for name, settings in UPSETS.items():
        routes = [
            wattsplit.load_route(each, catenary=WIRES * ("pantograph.live" in settings) or None) for each in files
        ]
        form = "{fuel_corrected_kg:.2f};{gap_to_optimum:.1%};{starved_s:.0f}"
        results = reversed(compared(routes=routes, **settings).values())
        row(name, *(cell for each in results for cell in form.format(**each).split(";")))


for table, given in (
    (strategies, sys.argv[1:]),
    (strategies, ()),
    (beside_the_paper, sys.argv[1:]),
    (upsets, sys.argv[1:]),
):
    table(given)
    print()
