"""Each task is a function from the resolved config to the results it produced."""
