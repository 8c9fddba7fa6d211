"""The methods that score candidates for users, behind one interface."""
