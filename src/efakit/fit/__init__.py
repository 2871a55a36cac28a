"""Fit, judged from the implied covariance matrix alone."""
