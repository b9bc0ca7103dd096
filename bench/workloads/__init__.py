"""Each module has WORKLOADS: functions by name that take a Bench and add rows to it."""
