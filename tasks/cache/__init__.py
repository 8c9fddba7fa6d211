"""Stages: folders of results named by a hash of all that they depend on."""
