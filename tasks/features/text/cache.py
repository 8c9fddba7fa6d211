"""Encode each distinct text once, ever: keep its vector in SQLite, in the user's cache folder."""

import sqlite3
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager, nullcontext
from functools import lru_cache
from pathlib import Path

import numpy as np
import xxhash
from filelock import FileLock

from firstlight.tasks.core.errors import FirstlightError, TransientError
from firstlight.tasks.core.folders import user_cache
from firstlight.tasks.core.progress import progress_bar
from firstlight.tasks.core.resources import blocks
from firstlight.tasks.features.text.files import TextModel
from firstlight.tasks.features.text.network import SentenceEncoder

# Raise this when the same files come to give other vectors.
_VERSION = 1
# A kill loses no more than this many.
_TEXTS_A_COMMIT = 512
_KEYS_A_QUERY = 900
_WAIT_SECONDS = 120
_STORED = np.dtype("<f2")


def text_vectors(model: TextModel, texts: Sequence[str]) -> np.ndarray:
    """Return (n_texts, width) float16, for at least one text."""
    caches = user_cache()
    path = caches and caches / "text-vectors" / f"{model.digest}-{_VERSION}.sqlite"
    return cached_vectors(path, texts, lambda missing: _loaded(model).encode(missing))


def cached_vectors(
    path: Path | None, texts: Sequence[str], encode: Callable[[list[str]], np.ndarray]
) -> np.ndarray:
    """Look the texts up, and `encode` and keep the rest. The file holds only hashes of them."""
    keys = [xxhash.xxh3_128_digest(text.encode()) for text in texts]
    text_of = dict(zip(keys, texts, strict=True))
    with _opened(path) as db:
        found = _look_up(db, list(text_of))
        missing = [key for key in text_of if key not in found]
        # Long jobs take turns, so the second finds the first's work. A short one waits for none.
        is_long = len(missing) > _TEXTS_A_COMMIT
        with FileLock(path.with_suffix(".lock")) if path and is_long else nullcontext():
            found |= _look_up(db, missing)
            # Texts of like length fill batches best.
            missing = sorted(text_of.keys() - found.keys(), key=lambda key: -len(text_of[key]))
            size = sum(len(text_of[key]) for key in missing)
            title = f"encode {len(missing):,} texts"
            with progress_bar(title, size, is_shown=len(missing) > _TEXTS_A_COMMIT) as advance:
                for part in blocks(len(missing), _TEXTS_A_COMMIT):
                    chosen = [text_of[key] for key in missing[part]]
                    vectors = encode(chosen).astype(_STORED)
                    rows = list(zip(missing[part], map(np.ndarray.tobytes, vectors), strict=True))
                    with db:
                        db.executemany("insert or ignore into vectors values (?, ?)", rows)
                    found.update(rows)
                    advance(sum(map(len, chosen)))
    return np.frombuffer(b"".join(found[key] for key in keys), _STORED).reshape(len(keys), -1)


@lru_cache(maxsize=2)
def _loaded(model: TextModel) -> SentenceEncoder:
    return SentenceEncoder(model.folder())


def _look_up(db: sqlite3.Connection, keys: list[bytes]) -> dict[bytes, bytes]:
    found: dict[bytes, bytes] = {}
    for part in blocks(len(keys), _KEYS_A_QUERY):
        marks = ",".join("?" * len(keys[part]))
        found.update(
            db.execute(f"select key, vector from vectors where key in ({marks})", keys[part])
        )
    return found


@contextmanager
def _opened(path: Path | None) -> Iterator[sqlite3.Connection]:
    if path:
        path.parent.mkdir(mode=0o700, exist_ok=True)
    try:
        with closing(sqlite3.connect(path or ":memory:", timeout=_WAIT_SECONDS)) as db:
            db.execute("create table if not exists vectors (key blob primary key, vector blob)")
            yield db
    except sqlite3.OperationalError as error:
        raise TransientError(
            f"{path}: {error}. Check the disk's free space, or set XDG_CACHE_HOME elsewhere."
        ) from error
    except sqlite3.DatabaseError as error:
        raise FirstlightError(
            f"{path} is damaged: {error}. Delete it, and the texts will be encoded again."
        ) from error
