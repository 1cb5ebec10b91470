"""Eco-driving by PPO, flat: one network for all scenarios."""

from wattsplit.controller.eco.learned import learned_step

step = learned_step("ppo-flat")
