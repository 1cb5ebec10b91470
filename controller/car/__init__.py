"""The parallel hybrid car's signals and limiter. A car strategy imports its argument types from here."""

from wattsplit.controller.car.limiter import Limiter, limit
from wattsplit.controller.car.records import Inputs, Outputs, Request, Vehicle, demand_w
from wattsplit.controller.powertrain import Powertrain

__all__ = ["CAR", "Inputs", "Request", "Vehicle", "demand_w"]

CAR = Powertrain("car", Vehicle, Inputs, Request, Outputs, Limiter, limit, default_strategy="a-ecms")
