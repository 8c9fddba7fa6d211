"""Find each item's nearest known items by their attributes."""
