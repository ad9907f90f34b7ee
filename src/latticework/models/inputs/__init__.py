"""Checking what users give as X, and matching its columns to the training data's."""
