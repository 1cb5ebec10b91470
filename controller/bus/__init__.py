"""The battery bus's signals and limiter. A bus strategy imports its argument types from here."""

from wattsplit.controller.bus.limiter import Limiter, limit
from wattsplit.controller.bus.records import Inputs, Outputs, Request, Vehicle, laden_kg, soc_holding, stored_j
from wattsplit.controller.powertrain import Powertrain

__all__ = ["BUS", "Inputs", "Request", "Vehicle", "laden_kg", "soc_holding", "stored_j"]

BUS = Powertrain("bus", Vehicle, Inputs, Request, Outputs, Limiter, limit, default_strategy="reserve")
