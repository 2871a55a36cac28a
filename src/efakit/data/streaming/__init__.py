"""Tables that are too large to hold, read a chunk at a time."""
