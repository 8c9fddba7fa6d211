"""Cut the hypergraph of frequent itemsets into parts."""
