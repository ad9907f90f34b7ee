"""Losses on structures on data, as problems that `optim` can solve."""
