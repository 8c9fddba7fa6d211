"""Break the cells of a category, list, flag or text column into terms."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from firstlight.tasks.core.dataset import Kind

# These scripts put no spaces between words, so each character serves as one.
_UNSPACED = r"([\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}])"
_NOT_A_WORD = r"[^\p{L}\p{M}\p{N} ]+"


def terms_of(cells: pa.Array, kind: Kind) -> tuple[np.ndarray, pa.Array]:
    """Return the row of each term, ascending, and the terms as strings.

    >>> rows, terms = terms_of(pa.array(["Red, red wine", None, "Tea"]), "text")
    >>> rows.tolist(), terms.to_pylist()
    ([0, 0, 0, 2], ['red', 'red', 'wine', 'tea'])
    """
    if kind == "flag":
        cells = pc.if_else(cells, "yes", None)
    if kind == "text":
        spaced = pc.replace_substring_regex(pc.utf8_lower(cells), _UNSPACED, r" \1 ")
        cells = pc.ascii_split_whitespace(pc.replace_substring_regex(spaced, _NOT_A_WORD, " "))
    if kind in ("list", "text"):
        rows, terms = pc.list_parent_indices(cells).to_numpy(), pc.list_flatten(cells)
    else:
        rows, terms = np.arange(len(cells)), cells
    terms = terms.cast(pa.large_string())
    is_term = pc.fill_null(pc.greater(pc.binary_length(terms), 0), False)
    return rows[is_term.to_numpy(zero_copy_only=False)], terms.filter(is_term)
