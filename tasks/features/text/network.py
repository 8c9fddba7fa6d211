"""Run a sentence encoder on ONNX Runtime, so that a text's vector depends on nothing else."""

import json
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from itertools import groupby
from pathlib import Path
from typing import Any

import numpy as np

from firstlight.tasks.core.errors import FirstlightError, InputError
from firstlight.tasks.core.resources import blocks, in_parallel
from firstlight.tasks.features.text import files
from firstlight.tasks.features.text.libraries import text_library
from firstlight.tasks.features.vectors import unit_rows

_BATCH_TOKENS = 512
_DEFAULT_TOKENS = 512
_POOLED_OUTPUT = "sentence_embedding"
# Each takes (n_texts, n_tokens, width).
_POOLINGS: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "cls": lambda tokens: tokens[:, 0],
    "max": lambda tokens: tokens.max(axis=1),
    "mean": lambda tokens: tokens.mean(axis=1),
    "lasttoken": lambda tokens: tokens[:, -1],
}
_PROBES = ("a red wool scarf for cold days in the north", "2 + 2 = 4; ok? no! 1 3 5 7 9")


class SentenceEncoder:
    """Turns texts into unit vectors. Several threads may use it at once."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        runtime, tokenizers = text_library("onnxruntime"), text_library("tokenizers")
        with self._faults_named():
            tokenizer = tokenizers.Tokenizer.from_file(folder / files.TOKENIZER)
            sentence_config = self._config(files.SENTENCE_CONFIG)
            self._is_lowered = sentence_config.get("do_lower_case", False)
            self.max_tokens: int = (
                sentence_config.get("max_seq_length")
                or getattr(tokenizer.truncation, "max_length", None)
                or min(
                    self._config(files.TOKENIZER_CONFIG).get("model_max_length", _DEFAULT_TOKENS),
                    _DEFAULT_TOKENS,
                )
            )
            tokenizer.padding = None
            tokenizer.truncation = tokenizers.Truncation(max_length=self.max_tokens)
            self._tokenizer = tokenizer.compile()

            options = runtime.SessionOptions()
            # Batches are spread over the cores instead, which gives the same bits on any number.
            options.intra_op_num_threads = 1
            options.log_severity_level = 4
            self._session = runtime.InferenceSession(
                files.network_in(folder), options, providers=["CPUExecutionProvider"]
            )
            outputs = [output.name for output in self._session.get_outputs()]
            self._output = _POOLED_OUTPUT if _POOLED_OUTPUT in outputs else outputs[0]
            self._poolings = [] if self._output == _POOLED_OUTPUT else self._stated_poolings()
            self._batch_tokens = _BATCH_TOKENS if self._ignores_batch() else 1

    def encode(self, texts: Sequence[str]) -> np.ndarray:
        """Return (n_texts, width) float32 rows of length one, for at least one text."""
        with self._faults_named():
            tokens = [self._tokens(text) for text in texts]
            order = sorted(range(len(texts)), key=lambda row: len(tokens[row]))
            batches = []
            # A batch holds texts of one length, because padding would change the sums.
            for length, rows in groupby(order, lambda row: len(tokens[row])):
                alike, size = [tokens[row] for row in rows], max(self._batch_tokens // length, 1)
                batches += [alike[part] for part in blocks(len(alike), size)]
            return np.asarray(np.vstack(in_parallel(self._run, batches))[np.argsort(order)])

    def _tokens(self, text: str) -> list[int]:
        return list(self._tokenizer.encode(text.lower() if self._is_lowered else text).ids) or [0]

    def _run(self, batch: list[list[int]]) -> np.ndarray:
        ids = np.array(batch, np.int64)
        known = {
            "input_ids": ids,
            "attention_mask": np.ones_like(ids),
            "token_type_ids": np.zeros_like(ids),
            "position_ids": np.ones_like(ids).cumsum(axis=1) - 1,
        }
        inputs = {
            each.name: known[each.name] for each in self._session.get_inputs() if each.name in known
        }
        output = self._session.run([self._output], inputs)[0].astype(np.float32, copy=False)
        if self._poolings:
            output = np.hstack([_POOLINGS[name](output) for name in self._poolings])
        return unit_rows(output)

    def _ignores_batch(self) -> bool:
        """Try it. Dynamic quantisation, for one, takes its scale from the whole batch."""
        probes = [self._tokens(text) for text in _PROBES]
        probes = [probe[: min(map(len, probes))] for probe in probes]
        return np.array_equal(self._run(probes), np.vstack([self._run([each]) for each in probes]))

    def _stated_poolings(self) -> list[str]:
        """Read sentence-transformers' description of what follows the network."""
        config = self._config(files.POOLING_CONFIG)
        stated = config.get("pooling_mode") or [
            key.removeprefix("pooling_mode_").removesuffix("_tokens").removesuffix("_token")
            for key, is_on in config.items()
            if key.startswith("pooling_mode_") and is_on
        ]
        poolings = [stated] if isinstance(stated, str) else stated or ["mean"]
        layers = {module["type"].rpartition(".")[2] for module in self._config(files.MODULES)}
        for step in sorted(
            {*poolings, *layers} - {*_POOLINGS, "Transformer", "Pooling", "Normalize"}
        ):
            raise InputError(
                f"--text-model: {self._folder} ends in a step, {step}, that its ONNX file leaves "
                f"out. Export it with a {_POOLED_OUTPUT} output, or choose another model."
            )
        return poolings

    def _config(self, name: str) -> Any:
        path = self._folder / name
        return json.loads(path.read_bytes()) if path.is_file() else {}

    @contextmanager
    def _faults_named(self) -> Iterator[None]:
        try:
            yield
        except (FirstlightError, MemoryError):
            raise
        except Exception as error:  # ONNX Runtime's errors have no closer common class.
            raise InputError(
                f"--text-model: {self._folder} does not work as a sentence encoder: "
                f"{str(error).partition(chr(10))[0]} Copy or download it again, or choose "
                f"another model, such as {files.EXAMPLE}."
            ) from error
