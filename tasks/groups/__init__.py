"""Gather items into groups, by CGAIM or a baseline, and place every other item."""
