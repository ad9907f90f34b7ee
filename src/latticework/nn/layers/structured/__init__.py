"""`StructuredLayer`: any structure on the scores of a network."""
