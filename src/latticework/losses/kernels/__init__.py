"""The compiled passes."""
