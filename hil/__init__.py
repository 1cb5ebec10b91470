"""CAN nodes, clocks, faults and logs."""
