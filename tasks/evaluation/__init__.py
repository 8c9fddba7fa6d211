"""Measure methods against what users did on past nights, or with hidden items."""
