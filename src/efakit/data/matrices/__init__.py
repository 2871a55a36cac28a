"""Correlation and covariance matrices, as users type and save them."""
