"""The closed loop, its metrics, the optimum and tuning."""
