"""Reports: one model of sections, tables and notes, and a small renderer for each format."""
