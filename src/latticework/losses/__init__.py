"""The structured losses, as problems that `optim` can solve."""
