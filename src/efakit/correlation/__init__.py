"""Correlations from rows of answers, and checks on a correlation matrix."""
