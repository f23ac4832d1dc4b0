"""Walking a graph: its index, the operators, hops of features and labels, and subgraphs."""
