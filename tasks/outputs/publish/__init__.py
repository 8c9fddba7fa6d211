"""Publish whole runs atomically, guard the last good one, and prune what is no longer needed."""
