"""Rolling in and out, and learning a policy from the costs, for any task."""
