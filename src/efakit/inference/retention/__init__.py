"""How many factors: arrays in, arrays out."""
