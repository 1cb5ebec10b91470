"""The simulated vehicle, driver and road."""
