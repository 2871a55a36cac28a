"""The public functions: they check their arguments and label what they return."""
