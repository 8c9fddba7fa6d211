"""What mining hands to the later stages."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import scipy.sparse as sp


@dataclass(frozen=True)
class Hypergraph:
    """Frequent itemsets as edges between known items.

    Attributes:
        pins: (n_edges, n_known) float32, with a one for each item of an edge.
        weights: (n_edges,) the mean confidence of each itemset's rules.
    """

    pins: sp.csr_array
    weights: np.ndarray

    def mined_rows(self) -> np.ndarray:
        """Return the items that are on some edge."""
        return np.unique(self.pins.indices)

    def associates(self) -> sp.csr_array:
        """Return (n_known, n_known), with a one for each two items that share an edge."""
        shared = (self.pins.T @ self.pins).tocsr()
        return (shared - sp.diags_array(shared.diagonal())).sign()


def pair_confidences(table: pa.Table, n_known: int) -> sp.csr_array:
    """Return the one-to-one rules' confidences, as consequents x antecedents."""
    antecedents = table["antecedents"].combine_chunks()
    starts = antecedents.offsets.to_numpy()
    is_pair = np.diff(starts) == 1
    places = (
        table["consequents"].combine_chunks().values.to_numpy()[is_pair],
        antecedents.values.to_numpy()[starts[:-1][is_pair]],
    )
    confidences = table["confidence"].to_numpy()[is_pair].astype(np.float32)
    return sp.csr_array((confidences, places), shape=(n_known, n_known))
