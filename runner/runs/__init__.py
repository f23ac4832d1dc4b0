"""From settings and data to a finished run. A Spec and a Setup make a Configuration, and with a seed that is a Run."""
