"""The first-order chain."""
