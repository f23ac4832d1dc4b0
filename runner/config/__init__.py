"""From the typed command to checked settings and the names of runs. Importing it must not import torch."""
