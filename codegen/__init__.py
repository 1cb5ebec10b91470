"""Python to C, cross-compiling, emulating and measuring."""
