"""Linear algebra: small routines for kernels, and LAPACK helpers for Python."""
