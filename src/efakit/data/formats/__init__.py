"""Each kind of file, as a table of named columns."""
