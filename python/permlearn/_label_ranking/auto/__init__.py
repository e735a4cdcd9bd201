"""`AutoLabelRanker` and the members of its blend.

A member's `fit(X, targets, n_judged)` returns out-of-sample estimates of the embedding for the
first `n_judged` rows, and its `predict(X)` estimates it for new rows. Features are standardised,
rows are in random order, and weights are positive with mean 1.
"""
