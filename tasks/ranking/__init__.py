"""Turn the scores of a method into lists and audiences."""
