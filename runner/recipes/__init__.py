"""From a config and a dataset to something that is checked, named and ready to train."""
