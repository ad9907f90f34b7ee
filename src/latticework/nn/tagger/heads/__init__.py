"""What lies above a tagger's encoder: for each structure, its scores, its loss and its decoder."""
