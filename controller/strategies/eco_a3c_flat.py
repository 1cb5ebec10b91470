"""Eco-driving by A3C, flat: one network for all scenarios."""

from wattsplit.controller.eco.learned import learned_step

step = learned_step("a3c-flat")
