"""What a run publishes, and how it gets there."""
