"""Exact inference over given scores."""
