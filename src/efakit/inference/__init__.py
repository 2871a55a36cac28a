"""Tests, fit indices, standard errors, the bootstrap and the number of factors."""
