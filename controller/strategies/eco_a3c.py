"""Eco-driving by A3C, layered: a network for each scenario."""

from wattsplit.controller.eco.learned import learned_step

step = learned_step("a3c")
