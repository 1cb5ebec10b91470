"""Eco-driving by PPO, layered: a network for each scenario."""

from wattsplit.controller.eco.learned import learned_step

step = learned_step("ppo")
