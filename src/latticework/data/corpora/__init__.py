"""Files of sequences: their formats, and the columns that a tagger reads."""
