"""The tagger that learns to search."""
