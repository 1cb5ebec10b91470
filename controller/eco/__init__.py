"""The hybrid car that drives itself. An eco-driving strategy imports its argument types from here."""

from wattsplit.controller.eco.limiter import Limiter, limit
from wattsplit.controller.eco.records import Inputs, Outputs, Request, Vehicle, read_scene
from wattsplit.controller.powertrain import Powertrain

__all__ = ["ECO", "Inputs", "Request", "Vehicle", "read_scene"]

ECO = Powertrain("eco", Vehicle, Inputs, Request, Outputs, Limiter, limit, default_strategy="eco-ppo")
