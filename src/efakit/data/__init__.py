"""Files and frames, turned into checked items."""
