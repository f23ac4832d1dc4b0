"""Node features that are scaled, computed from the graph, or read from a file of their own."""
