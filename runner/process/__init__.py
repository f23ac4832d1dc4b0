"""The process and its machine: files, signals, devices and torchrun. It knows nothing of a run's content."""
