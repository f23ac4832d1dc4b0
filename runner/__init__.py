"""The command line, its tasks, the training loop and the tricks. Importing this must not import torch."""
