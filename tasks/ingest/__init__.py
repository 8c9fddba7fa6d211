"""Read the inputs, and separate known items from new ones."""
