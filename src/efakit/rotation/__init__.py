"""Rotation: criteria, one solver for both geometries, and promax."""
