"""The estimators, in the style of scikit-learn, and the fitted models inside them."""
