"""The neural tagger and its encoders."""
