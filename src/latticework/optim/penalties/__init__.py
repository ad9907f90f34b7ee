"""Penalties, constraints and their proximal operators."""
