"""Structured prediction energy networks."""
