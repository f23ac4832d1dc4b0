"""A run's folder, each of its files, and its copy in W&B."""
