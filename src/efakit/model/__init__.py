"""Factor models: their syntax, their parameters, and what they imply."""
