"""The car's parameters, state and sensors."""

from typing import Annotated

from wattsplit.controller import Param, record
from wattsplit.controller.car.records import BatteryLimits, Inputs, MotorLimits
from wattsplit.plant.battery import Battery, Charge
from wattsplit.plant.body import Auxiliaries, Body, Motion
from wattsplit.plant.car.engine import Combustion, Engine
from wattsplit.plant.car.gearbox import Gearbox, Selector
from wattsplit.plant.driver import Driver, Progress
from wattsplit.plant.motor import Machine


@record
class CarBattery(Battery, BatteryLimits):
    pass


@record
class CarMotor(MotorLimits, Machine):
    pass


@record
class Car:
    body: Body
    engine: Engine
    gearbox: Gearbox
    motor: CarMotor
    battery: CarBattery
    auxiliaries: Auxiliaries
    driver: Driver
    dt_s: float


@record
class CarState:
    """Powers are those of the last step; energies are sums since the start.

    `shaft_nm` is what the gearbox got when driving, and what it offered when braking.
    """

    motion: Motion
    progress: Progress
    battery: Charge
    engine: Combustion
    selector: Selector
    shaft_nm: float
    shaft_rad_per_s: float
    motor_w: float
    aux_w: float
    motor_loss_j: float
    clutch_loss_j: float
    gear_loss_j: float
    aux_j: float
    friction_j: float
    starved_s: float


@record
class Sensors(Inputs):
    """The controller's inputs, and what a strategy may ask for besides."""

    gear: Annotated[int, Param("", 1, 6, "Gear, from 1")]
    grade: Annotated[float, Param("", -0.6, 0.6, "Rise over run")]
    distance_m: Annotated[int, Param("m", 0, 33e6, "Distance along the route")]
