"""Torch modules that the estimators, and users, build networks from."""
