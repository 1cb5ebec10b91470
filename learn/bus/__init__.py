"""Energy forecasts for electric buses, after "Towards Efficient Battery Electric Bus Operations" (2024)."""
