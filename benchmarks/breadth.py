"""Times every command and API call on generated inputs of three sizes: python benchmarks/breadth.py [NAME ...]

It prints the table of docs/performance.md. Times are CPU seconds with child processes, so it needs Linux or macOS.
"""

import functools
import os
import shlex
import subprocess
import sys
import tempfile
from pathlib import Path

SCALES = (0.1, 1, 10)
TRUCK = "--route {route} --set tank_kg=400"
CAR = "--vehicle p2-car --route {route}"
# The usual input, and the command. A number in braces grows with the scale, as does a file.
COMMANDS = {
    "route": ("300 km at 1 Hz", "route {route}"),
    "simulate": ("300 km", f"simulate {TRUCK}"),
    "simulate --trace": ("300 km", f"simulate {TRUCK} --trace out.csv"),
    "simulate --report": ("300 km", f"simulate {TRUCK} --report out.html"),
    "simulate --gap": ("300 km", f"simulate {TRUCK} --gap"),
    "simulate, p2-car": ("300 km", f"simulate {CAR} --strategy a-ecms"),
    "simulate --gap, p2-car": ("30 km", "simulate --vehicle p2-car --route {trip} --gap"),
    "zones": ("300 km", "zones --route {route}"),
    "hil": ("30 km", "hil --route {trip}"),
    "hil --log": ("30 km", "hil --route {trip} --log out.blf"),
    "hil --ecu c": ("30 km", "hil --route {trip} --ecu c"),
    "hil --faults standard": ("", "hil --faults standard"),
    "replay": ("The log of 30 km", "replay {log} --out out.csv"),
    "compare": ("300 km, two strategies", f"compare {TRUCK} --strategy heuristic --strategy predictive"),
    "tune": ("300 km, 20 trials", f"tune {TRUCK} --trials 20 --workers 1"),
    "sweep": ("1,000 runs", "sweep --route us06 --random mass_kg=2e4:4e4 --draws {1000} --workers 1 --out out.parquet"),
    "export": ("1,000 test steps", "export --steps {1000} --out ems"),
    "export --fmu": ("", "export --out out.fmu"),
    "verify": ("30 km", "verify --route {trip}"),
    "footprint": ("1,000 test steps", "footprint {export}"),
    "export-model": ("A forest of 10", "export-model {forest} --out model"),
    "bench": ("One strategy", "bench --strategy predictive --no-footprint"),
    "train zones": ("Twice 300 km", "train zones {route} {other_route} --vehicle {big_tank} --model tree"),
    "train fuel": ("67,000 rows", "train fuel {fuel_log} --out model"),
    "fuel predict": ("67,000 rows", "fuel predict {fuel_log} --model {fuel_model}"),
    "train bus": ("", "train bus"),
    "forecast": ("10 buses, a year", "forecast {bus_model} --schedule {schedule} --date 2023-01-01 --until 2023-12-31"),
    "drive": ("100 episodes", "drive --episodes {100}"),
}  # fmt: skip
CALLS = {
    "load_route": ("300 km", "load_route('{route}')"),
    "simulate": ("300 km", "simulate(route='{route}', settings=dict(tank_kg=400))"),
    "simulate(trace=True)": ("300 km", "simulate(route='{route}', trace=True, settings=dict(tank_kg=400))"),
    "compare": ("300 km", "compare(routes='{route}', strategies='predictive', settings=dict(tank_kg=400))"),
    "tune": ("30 km, 20 trials", "tune(routes='{trip}', trials=20, workers=1)"),
    "sweep": ("100 runs", "sweep('out.csv', routes='us06', random=dict(mass_kg=(2e4, 4e4)), draws={100}, workers=1)"),
    "drive": ("100 episodes", "drive(episodes={100})"),
}
SECOND_CALL = "import time, wattsplit as w; w.{0}; at = time.process_time(); w.{0}; print(time.process_time() - at)"


@functools.cache
def make_input(name, scale, folder):
    """In another process: a child's peak memory starts from its parent's, so this one must stay small."""
    script = Path(__file__).with_name("breadth_inputs.py")
    return subprocess.check_output([sys.executable, script, name, str(scale), folder], text=True).strip()


def filled(template, scale, inputs):
    first, *rest = template.split("{")
    for part in rest:
        name, _, after = part.partition("}")
        first += str(round(int(name) * scale) if name.isdigit() else make_input(name, scale, inputs)) + after
    return first


def measure(arguments, cache):
    """CPU seconds, peak MB and what it printed."""
    with tempfile.TemporaryDirectory() as folder, tempfile.TemporaryFile("w+") as printed:
        environment = os.environ | {"WATTSPLIT_CACHE": str(cache), "OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
        process = subprocess.Popen(
            [sys.executable, *arguments], cwd=folder, env=environment, stdout=printed, stderr=printed
        )
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(status)
        printed.seek(0)
        text = printed.read()
    if process.returncode not in (0, 1) or "Traceback" in text:
        raise RuntimeError(f"{arguments}: {text}")
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3), text


def row(label, usual, template, inputs, is_call):
    def run(scale):
        text = filled(template, scale, inputs)
        return measure(["-c", SECOND_CALL.format(text)] if is_call else ["-m", "wattsplit", *shlex.split(text)], cache)

    with tempfile.TemporaryDirectory() as cache:
        cold_s = run(SCALES[0])[0]
        warm = [run(scale) if "{" in template or scale == 1 else None for scale in SCALES]
    times = [f"{float(each[2].split()[-1]) if is_call else each[0]:.3g}" if each else "" for each in warm]
    memory = [f"{each[1]:,.0f}" if each else "" for each in warm[1:]]
    print(f"| {' | '.join([f'`{label}`', usual, f'{cold_s:.3g}', *times, *memory])} |", flush=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as inputs:
        for prefix, table in (("", COMMANDS), ("wattsplit.", CALLS)):
            for name, (usual, template) in table.items():
                if not sys.argv[1:] or prefix + name in sys.argv[1:]:
                    row(prefix + name, usual, template, Path(inputs), is_call=bool(prefix))
