"""Everything that runs on the ECU."""
