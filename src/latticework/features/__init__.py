"""Feature extraction: `FeatureEncoder` turns tokens of any type into one `TokenMatrix`."""
