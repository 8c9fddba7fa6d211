"""Describe an item's text by a pretrained sentence encoder. See docs/text-model.md."""
