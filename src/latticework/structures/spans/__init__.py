"""Segments and nested spans. They share their parts, their features and their inference."""
