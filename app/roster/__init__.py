"""Brings the subjects of a gallery into line with a staff list."""
