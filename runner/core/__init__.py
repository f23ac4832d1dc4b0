"""The learning task: its targets, its metric, what training may see, and the held-out labels."""
