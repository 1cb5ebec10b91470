"""Parameters, units, tables and model files: reading, checking, writing."""
