"""Encode catalogue columns as attribute values."""
