"""Each loader turns files, or a seed, into a Dataset."""
