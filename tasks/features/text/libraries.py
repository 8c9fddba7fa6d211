"""Import the libraries of the `text` extra, with their telemetry off."""

import os
from importlib import import_module
from typing import Any, Literal

from firstlight.tasks.core.errors import InputError


def text_library(name: Literal["huggingface_hub", "onnxruntime", "tokenizers"]) -> Any:
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # It is read once, on import.
    try:
        library = import_module(name)
    except ImportError:
        raise InputError(
            f"--text-model needs an extra, since {name} is missing. Install 'firstlight[text]'."
        ) from None
    # The user's own program may have imported them already.
    if name == "onnxruntime":
        library.disable_telemetry_events()
    if name == "huggingface_hub":
        vars(import_module("huggingface_hub.constants"))["HF_HUB_DISABLE_TELEMETRY"] = True
    return library
