"""From run folders to an answer: which configuration is better, and whether the difference is real."""
