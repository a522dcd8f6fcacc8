"""Documents: into the graph, into codes, and into answers."""
