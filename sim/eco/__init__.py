"""Episodes of the car in traffic: generated or in SUMO, with their cost and a planned reference."""
