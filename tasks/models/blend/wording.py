"""Say in words what two items share, and judge how much each shared value tells a person."""

import re
from dataclasses import dataclass
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from firstlight.tasks.features.records import Features
from firstlight.tasks.models.base import TITLE
from firstlight.tasks.models.blend.item_factors import ItemFactors

# A word, and not a size or a code: three letters in a row, or one sign that is a word by itself.
_WORDED = r"\p{L}{3}|[\p{Han}\p{Hangul}]"
_QUANTITY = r"^\W*\d[\d\W]*\p{L}{0,6}\W*(\p{L}{0,3}\W*)?$"
_FUNCTION_WORDS = """
    about above after again all also and any are because been before being between both but can
    could does each for from get had has have her here him his how into its just may more most much
    new not off one only other our out over own same she should some such than that the their them
    then there these they this those through too two under use very was were what when where which
    while who why will with without would you your
"""
# Of a value that tells as much as any, by its kind. A word may mean two things, and a close
# number is seldom why a person likes something.
_KIND_WORTH = {"category": 1.0, "list": 1.0, "flag": 0.6, "text": 0.55}
_CLOSE_WORTH = 0.08
_SENTENCES = {
    "flag": "Like {title}, it is marked “{column}”",
    "number": "In the same {column} range as {title}",
    "date": "From around the same time as {title}",
    "vector": "Similar to {title}",
    "meaning": "Described much like {title}",
}
_CODE_WORTH = 0.2
# A value that one item in this many has is as specific as a person cares about.
_SPECIFIC = 100
_LEAST_INFORMATION = np.log(1.4)


@dataclass(frozen=True)
class Wording:
    """For each plain term, a sentence and its worth.

    Attributes:
        worths: (n_plain_terms,) float32; zero for a term that is no reason.
        phrases: `column`, `kind` and `value` for each. A value that is no word is null.
        first_meaning: The terms from this one on are the axes of the text's meaning.
        text_columns: (n_plain_terms,) the column of each word, and -1 for any other term.
    """

    worths: np.ndarray
    phrases: pa.Table
    first_meaning: int
    text_columns: np.ndarray

    @classmethod
    def of(cls, factors: ItemFactors, known: Features) -> Self:
        layout, n_vectors = factors.layout, len(known.vector_columns)
        weights = factors.taste_weights.copy()
        for block, pair in enumerate(layout.pairs, len(layout.kinds)):
            np.add.at(weights, list(pair), weights[block] / 2)
        columns = np.concatenate([known.value_columns, known.vector_columns])
        kinds = np.array(list(known.kinds.values()), str)[columns]
        first_meaning = len(columns) - known.n_meaning_axes
        kinds = np.where(np.arange(len(columns)) < first_meaning, kinds, "meaning")
        values = pa.concat_arrays(
            [known.values["value"].combine_chunks(), pa.array([""] * n_vectors, pa.large_string())]
        )
        is_word = _matches(values, _WORDED) & ~_matches(values, _QUANTITY)
        is_filler = ~is_word | np.asarray(pc.is_in(values, pa.array(_FUNCTION_WORDS.split())))
        by_kind = np.select(
            [
                (kinds == "text") & is_filler,
                np.isin(kinds, ["category", "list"]) & ~is_word,
                *(kinds == kind for kind in _KIND_WORTH),
            ],
            [0, _CODE_WORTH, *_KIND_WORTH.values()],
            _CLOSE_WORTH,
        )
        counts = np.append(known.values["known_count"].to_numpy(), np.ones(n_vectors))
        information = np.log((known.n_items / counts).clip(max=_SPECIFIC))
        # "Both are in English" says nothing where nearly all are.
        information[information < _LEAST_INFORMATION] = 0
        # A column that the score does not use is no reason, and one that it leans on is better.
        use = (weights / max(weights.max(initial=0), 1e-12))[layout.term_blocks[: len(columns)]]
        names = pa.array([spoken(name) for name in known.kinds], pa.string())
        phrases = {
            "column": names.take(columns),
            "kind": pa.array(kinds, pa.string()),
            "value": pc.if_else(is_word, values, None),
        }
        worths = (by_kind * information * use**0.25).astype(np.float32)
        return cls(worths, pa.table(phrases), first_meaning, np.where(kinds == "text", columns, -1))

    def sentences(self, terms: np.ndarray) -> list[str]:
        """Word (n, k) terms. Those after a row's first are more words of its text, or -1."""
        firsts = self.phrases.take(terms[:, 0]).to_pydict()
        values = self.phrases["value"].take(pa.array(terms.ravel(), mask=terms.ravel() < 0))
        by_row = values.to_numpy(zero_copy_only=False).reshape(terms.shape).tolist()
        return [
            _sentence(column, kind, [value for value in row if value])
            for column, kind, row in zip(firsts["column"], firsts["kind"], by_row, strict=True)
        ]


def spoken(column: str) -> str:
    """Turn a column's name into words.

    >>> [spoken(name) for name in ("SUB_COMMODITY_DESC", "productType", "is_organic", "brand_id")]
    ['sub commodity', 'product type', 'organic', 'brand']
    """
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])|[_.:-]+", " ", column).lower().strip()
    return re.sub(r"^(is|has) | (id|code|name|desc)$", "", spaced) or column


def _sentence(column: str, kind: str, values: list[str]) -> str:
    """Put a shared value, or a few shared words, into a sentence.

    >>> _sentence("genres", "list", ["War"]).replace(TITLE, "Patton")
    'Same genre as Patton: War'
    >>> _sentence("title", "text", ["hot", "water", "bottle"]).replace(TITLE, "Hottie")
    'Like Hottie, its title mentions “hot”, “water” and “bottle”'
    """
    if kind == "text":
        *others, last = (f"“{word}”" for word in values)
        words = f"{', '.join(others)} and {last}" if others else last
        return f"Like {TITLE}, its {column} mentions {words}"
    if kind in ("category", "list"):
        noun = column if kind == "category" else _singular(column)
        return f"Same {noun} as {TITLE}" + "".join(f": {value}" for value in values)
    return _SENTENCES[kind].format(title=TITLE, column=column)


def _singular(noun: str) -> str:
    return re.sub(r"(?<=[^sui])s$", "", re.sub(r"(or|tr|an|it)ies$", r"\1y", noun))


def _matches(values: pa.Array, pattern: str) -> np.ndarray:
    return np.asarray(pc.match_substring_regex(values, pattern))
