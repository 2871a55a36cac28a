"""Constrained factor models: their syntax, estimation and standard errors."""
