"""Eco-driving by DQN, flat: one network for all scenarios."""

from wattsplit.controller.eco.learned import learned_step

step = learned_step("dqn-flat")
