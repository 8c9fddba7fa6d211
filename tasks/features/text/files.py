"""Find a sentence encoder's files: in a folder, in Hugging Face's cache, or on its hub."""

from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from firstlight.tasks.cache.fingerprint import fingerprint
from firstlight.tasks.core.errors import InputError, TransientError
from firstlight.tasks.features.text.libraries import text_library
from firstlight.tasks.features.text.settings import folder_named

EXAMPLE = "Xenova/all-MiniLM-L6-v2"
TOKENIZER = "tokenizer.json"
TOKENIZER_CONFIG = "tokenizer_config.json"
MODULES = "modules.json"
POOLING_CONFIG = "1_Pooling/config.json"
SENTENCE_CONFIG = "sentence_bert_config.json"

_SMALL_FILES = (TOKENIZER, TOKENIZER_CONFIG, MODULES, POOLING_CONFIG, SENTENCE_CONFIG)
# Full precision comes first: a quantised network must take its texts one at a time.
_NETWORKS = ("onnx/model.onnx", "model.onnx", "onnx/model_quantized.onnx", "model_quantized.onnx")
_REFUSALS = (401, 403, 404)


@dataclass(frozen=True)
class TextModel:
    """A sentence encoder, as a saved model remembers it.

    Attributes:
        source: Its name on the hub, or its folder as an absolute path.
        revision: Its commit on the hub. None for a folder.
        digest: The hash of every file that its vectors depend on.
    """

    source: str
    revision: str | None
    digest: str

    @classmethod
    def named(cls, source: str, revision: str | None = None) -> Self:
        """Find the encoder that the user asked for. Connect only if it is not on this machine."""
        for library in ("onnxruntime", "tokenizers"):
            text_library(library)
        if folder := folder_named(source, Path.cwd()):
            if not folder.is_dir():
                raise InputError(
                    f"--text-model: there is no folder {folder}. Name an encoder's folder, or a "
                    f"model on Hugging Face, such as {EXAMPLE}."
                )
            return cls(str(folder), None, _digest(folder))
        folder = _downloaded(source, revision) or _download(source, revision)
        return cls(source, folder.name, _digest(folder))

    def found_at(self, source: str) -> Self:
        """Find this very encoder again, where the user now says that it is."""
        found = self.named(source, self.revision if source == self.source else None)
        self._require_digest(found.digest, source)
        return found

    def folder(self) -> Path:
        """Return the folder of its unchanged files. This never connects."""
        folder = _downloaded(self.source, self.revision) if self.revision else Path(self.source)
        if folder is None or not folder.is_dir():
            fetch = f"Set --text-model to {self.source} to download it, or" if self.revision else ""
            raise InputError(
                f"The model reads text with the encoder {self._name}, which is not on this "
                f"machine. {fetch or 'Set --text-model'} to a folder that holds a copy of it."
            )
        self._require_digest(_digest(folder), self.source)
        return folder

    @property
    def _name(self) -> str:
        return f"{self.source} (commit {self.revision})" if self.revision else self.source

    def _require_digest(self, digest: str, source: str) -> None:
        if digest != self.digest:
            raise InputError(
                f"The files of {source} differ from those of the encoder that the model was "
                f"fitted with, {self._name}, so their vectors cannot be compared. Set "
                "--text-model to an unchanged copy, or fit again."
            )


def network_in(folder: Path) -> Path:
    return folder / _needed(_listed(folder), str(folder))[-1]


def _listed(folder: Path) -> list[str]:
    paths = (*folder.glob("*"), *folder.glob("*/*"))
    return [path.relative_to(folder).as_posix() for path in paths if path.is_file()]


def _needed(names: Collection[str], place: str) -> list[str]:
    """Choose among an encoder's files. The network comes last."""
    network = next((name for name in _NETWORKS if name in names), None)
    if network is None:
        raise InputError(
            f"--text-model: {place} has no ONNX file: none of {', '.join(_NETWORKS)}. Choose a "
            f"model that has one, such as {EXAMPLE}, or export this one to ONNX."
        )
    if TOKENIZER not in names:
        raise InputError(
            f"--text-model: {place} has no {TOKENIZER}. Name the model's whole folder, or choose "
            f"another model, such as {EXAMPLE}."
        )
    # A large network keeps its weights beside it, as in model.onnx_data.
    weights = sorted(name for name in names if name.startswith(network) and name != network)
    return [*(name for name in _SMALL_FILES if name in names), *weights, network]


def _digest(folder: Path) -> str:
    return fingerprint({name: folder / name for name in _needed(_listed(folder), str(folder))})


def _downloaded(name: str, revision: str | None) -> Path | None:
    hub = text_library("huggingface_hub")
    try:
        tokenizer = hub.try_to_load_from_cache(name, TOKENIZER, revision=revision)
    except ValueError:  # No model can have that name.
        return None
    if not isinstance(tokenizer, str):
        return None
    folder = Path(tokenizer).parent
    return folder if any((folder / network).is_file() for network in _NETWORKS) else None


def _download(name: str, revision: str | None) -> Path:
    hub = text_library("huggingface_hub")
    try:
        offered = hub.list_repo_files(name, revision=revision)
        # In order, so that a download that was cut short lacks the network and is taken up again.
        paths = [
            hub.hf_hub_download(name, file, revision=revision) for file in _needed(offered, name)
        ]
    except InputError:
        raise
    except Exception as error:  # The hub's client lets those of its HTTP library through.
        status = getattr(getattr(error, "response", None), "status_code", None)
        if status in _REFUSALS or isinstance(error, hub.utils.HFValidationError):
            raise InputError(
                f"--text-model: {name} is neither a folder nor a model that Hugging Face gives "
                f"you. Check its spelling, as in {EXAMPLE}. A private model needs HF_TOKEN."
            ) from None
        raise TransientError(
            f"--text-model: {name} is not on this machine, and could not be downloaded: "
            f"{str(error).partition(chr(10))[0]} Run again with a connection, or name a folder."
        ) from None
    return Path(paths[0]).parent
