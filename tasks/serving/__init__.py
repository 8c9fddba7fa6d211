"""A fitted model as one object: its settings, its saved form, and the answers that it gives."""
