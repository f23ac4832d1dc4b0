"""The functions behind `transform=`. Each takes a dataset, and returns another."""
