"""Judging a model and its data: folds, tuning, likely label errors, and what to label next."""
