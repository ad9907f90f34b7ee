"""Dependency trees: the two structures, their features, and inference on plain arc scores."""
