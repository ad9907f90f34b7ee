"""A fitted structured model and its predictions, which need no scikit-learn."""
