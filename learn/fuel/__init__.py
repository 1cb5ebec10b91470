"""Fuel rate from fleet logs: reading and cleaning trips, training, and judging new trips."""
