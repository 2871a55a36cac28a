"""Extraction: unrotated loadings from a correlation matrix."""
