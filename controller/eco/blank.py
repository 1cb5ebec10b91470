"""The learned strategy without weights, for those who supply their own: training, planning and `drive`."""

import numpy as np

from wattsplit.controller.eco.learned import policy_step
from wattsplit.controller.eco.network import Policy

step = policy_step(Policy(layered=False, weights=np.zeros(0)))
