"""Measure methods against the interactions of hidden items."""
