"""Turn files, databases and frames into tables of cells."""
