"""Standard errors, tests and indices of constrained models, for each estimator."""
