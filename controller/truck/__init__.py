"""The fuel-cell truck's signals and limiter."""
