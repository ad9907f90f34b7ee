"""What the neural estimators share, around one training loop."""
