"""Eco-driving by A2C, flat: one network for all scenarios."""

from wattsplit.controller.eco.learned import learned_step

step = learned_step("a2c-flat")
