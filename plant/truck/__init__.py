"""The fuel-cell truck."""
