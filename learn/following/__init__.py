"""Learning to follow a vehicle as recorded drivers do."""
