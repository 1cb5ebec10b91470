"""Finds a strategy by name or by file, and checks that it keeps to its side of the limiter."""

import pkgutil
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path

from wattsplit.controller import strategies
from wattsplit.controller.marks import Signal
from wattsplit.controller.powertrain import Powertrain
from wattsplit.controller.subset.decorator import Block
from wattsplit.controller.subset.loading import run_file
from wattsplit.controller.subset.statements import signature
from wattsplit.controller.subset.types import FLOAT, NOTHING, RecordType, Scalar, SubsetError, layout, record
from wattsplit.inputs.errors import InputError, suggest

BUILT_IN = tuple(each.name.replace("_", "-") for each in pkgutil.iter_modules(strategies.__path__))


@record
class Empty:
    """This strategy has none."""


@dataclass(frozen=True)
class Strategy:
    """`arguments` are the names that its `step` takes; the records are its own, or empty."""

    name: str
    step: Block
    arguments: tuple[str, ...]
    cal: RecordType
    state: RecordType
    extra: RecordType


def load_strategy(source: str | Path, powertrain: Powertrain) -> Strategy:
    """A built-in name, or a Python file with a block named `step`. The file is run, like any script."""
    if source in BUILT_IN:
        name, namespace = str(source), vars(import_module(f"{strategies.__name__}.{str(source).replace('-', '_')}"))
    elif Path(source).suffix.lower() == ".py":
        name, namespace = Path(source).stem, run_file(Path(source))
    else:
        raise InputError(f"{source} is neither a strategy nor a .py file. {suggest(str(source), BUILT_IN)}")
    step = namespace.get("step")
    if not isinstance(step, Block):
        raise SubsetError(f"{source}: a strategy needs a function named step, with @block above it.")

    where = f"{step.file}:{step.definition.lineno}"
    declared, result = signature(step)
    given = {"dt_s": FLOAT} | {each: layout(getattr(powertrain, each)) for each in ("inputs", "request", "vehicle")}
    own = dict.fromkeys(("cal", "state", "extra"), layout(Empty))
    for argument, kind in declared.items():
        if argument in own and isinstance(kind, RecordType):
            own[argument] = kind
        elif argument not in own and argument not in given:
            raise SubsetError(f"{where}: step cannot take {argument}. Choose from {', '.join([*own, *given])}.")
        elif kind != given.get(argument):
            raise SubsetError(f"{where}: {argument} must be annotated as {given.get(argument, 'a @record')}.")
    if result is not NOTHING or "request" not in declared:
        raise SubsetError(f"{where}: step returns None, and sets the fields of its argument request.")
    for argument in sorted(step.function().writes - {"state", "request"}):
        raise SubsetError(f"{where}: step changes {argument}, but may change only state and request.")
    for field in own["extra"].fields.values():
        if not (field.mark(Signal) and isinstance(field.type, Scalar)):
            example = 'Annotated[float, Signal("RoadState.Grade", "%")]'
            raise SubsetError(f"{where}: extra.{field.name} must be a number from CAN, such as {example}.")
    return Strategy(name, step, tuple(declared), **own)
