"""The baseline of eco-driving: an ordinary driver, who sees the lights but not their timing."""

from wattsplit.controller.eco.rules import rules_step

step = rules_step(advised=False)
