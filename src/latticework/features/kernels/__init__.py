"""The compiled loops of feature extraction."""
