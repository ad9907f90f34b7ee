"""Files with a row of features for each example."""
