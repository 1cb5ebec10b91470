"""Eco-driving by rule: the speed that reaches the next signals on green, as a GLOSA device advises it."""

from wattsplit.controller.eco.rules import rules_step

step = rules_step(advised=True)
