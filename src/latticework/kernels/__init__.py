"""The Numba layer: the caching decorator, vector helpers and inner loops."""
