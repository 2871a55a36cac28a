"""Correlations, means and thresholds, with each row's influence on them."""
