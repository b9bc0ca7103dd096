"""Each module has WORKLOADS: functions by name that take a Bench and add rows to it. It may also have COMPILED: the
names of those that use torch.compile."""
