"""What the shared loop needs to know of one kind of plant."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from wattsplit.controller.powertrain import Powertrain
from wattsplit.inputs.maps import Columns, MapSpec
from wattsplit.plant.offline import Offline


@dataclass(frozen=True)
class PlantModel:
    """`parameters` has `body`, `driver`, `navigation` and `dt_s`; `state` has `motion` and `progress`.

    `kernels` names a module with `advance(plant, state, reference, road, outputs, obey, sensors)` and
    `observe(plant, state, road, outputs, row)`, which fills the `columns`. Each of the `maps` has a function that
    writes it into its section of the parameters. `ordered` pairs keys of which the first must be the smaller.
    """

    powertrain: Powertrain
    parameters: type
    state: type
    sensors: type
    maps: Mapping[str, tuple[MapSpec, Callable[[Any, Columns], None]]]
    ordered: tuple[tuple[str, str], ...]
    kernels: str
    columns: tuple[str, ...]
    start: Callable[[Any, Any], None]
    summarise: Callable[[Any, Any, float], dict[str, Any]]
    offline: Callable[[Any], Offline]
