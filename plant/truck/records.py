"""The truck's parameters, state and sensors."""

from typing import Annotated

from wattsplit.controller import Param, record
from wattsplit.controller.truck.records import BatteryLimits, Inputs, PantographLimits
from wattsplit.plant.battery import Battery
from wattsplit.plant.body import Auxiliaries, Body
from wattsplit.plant.driver import Driver
from wattsplit.plant.motor import Motor
from wattsplit.plant.navigation import Broadcast, Navigation, PreviewSensors
from wattsplit.plant.traction import Traction
from wattsplit.plant.truck.fuel_cell import FuelCell, Stacks


@record
class TruckBattery(Battery, BatteryLimits):
    pass


@record
class Pantograph(PantographLimits):
    efficiency: Annotated[float, Param("", 0.5, 1, "From the catenary to the DC link")] = 0.96
    raise_s: Annotated[float, Param("s", 0, 60, "Time to make contact")] = 3.0
    live: Annotated[bool, Param("", 0, 1, "False cuts the catenary's power, unknown to navigation")] = True


@record
class Resistor:
    power_w: Annotated[float, Param("W", 0, 1e6, "Brake resistor; friction brakes take the rest")] = 200e3


@record
class Truck:
    body: Body
    motor: Motor
    battery: TruckBattery
    fuel_cell: FuelCell
    pantograph: Pantograph
    auxiliaries: Auxiliaries
    resistor: Resistor
    driver: Driver
    navigation: Navigation
    dt_s: float


@record
class TruckState(Traction):
    """Powers are those of the last step; energies are sums since the start."""

    stacks: Stacks
    broadcast: Broadcast
    raised_s: float
    aux_w: float
    grid_w: float
    resistor_w: float
    grid_j: float
    pantograph_loss_j: float
    aux_j: float
    resistor_j: float
    fallback_s: float


@record
class Sensors(PreviewSensors, Inputs):
    """The controller's inputs, and what a strategy may ask for besides."""

    grade: Annotated[float, Param("", -0.6, 0.6, "Rise over run")]
    distance_m: Annotated[int, Param("m", 0, 33e6, "Distance along the route")]
    hydrogen_kg: Annotated[float, Param("kg", 0, 400, "Hydrogen left")]
