"""The solvers, each in its own module, and the choice among them."""
