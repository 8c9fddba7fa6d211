"""The types and the plumbing that every other package builds on."""
