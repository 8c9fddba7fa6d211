"""Decide what each column is, and how its cells are spelled."""
