"""From a table of named columns to checked items."""
