"""A linear model's loss, as a problem that `optim` can solve."""
