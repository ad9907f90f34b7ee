"""The compiled loops of the linear models."""
