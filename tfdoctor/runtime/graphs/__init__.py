"""Questions about a graph, its variables and its weights."""
