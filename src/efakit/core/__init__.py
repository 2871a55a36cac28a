"""What every layer uses: errors, notes, limits, kernels, threads, draws and linear algebra."""
