"""The stages of the pipeline, one package each, and the plumbing that they share."""
