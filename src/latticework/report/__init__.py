"""What is shown of models and fits: `inspect`, the HTML page, and races of solvers."""
