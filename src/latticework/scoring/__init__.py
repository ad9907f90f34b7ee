"""From weights to the scores of parts, and from residuals over parts back to weights."""
