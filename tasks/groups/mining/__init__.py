"""Find the items that the same users like, as rules and as a hypergraph."""
