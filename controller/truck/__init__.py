"""The fuel-cell truck's signals and limiter. A truck strategy imports its argument types from here."""

from wattsplit.controller.powertrain import Powertrain
from wattsplit.controller.truck.limiter import Limiter, limit
from wattsplit.controller.truck.records import Inputs, Outputs, Request, Vehicle, fc_max_w, load_w

__all__ = ["TRUCK", "Inputs", "Request", "Vehicle", "fc_max_w", "load_w"]

TRUCK = Powertrain("truck", Vehicle, Inputs, Request, Outputs, Limiter, limit, default_strategy="predictive")
