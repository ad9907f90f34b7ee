"""A label for each node of a graph, and message passing along its edges."""
