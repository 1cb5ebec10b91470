"""Reinforcement learning of eco-driving policies."""
