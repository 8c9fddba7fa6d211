"""The choice of a sentence encoder."""

from pathlib import Path

from pydantic import Field

from firstlight.tasks.core.settings import Location, StageSettings


class TextSettings(StageSettings, frozen=True):
    text_model: Location | None = Field(
        None,
        description="A pretrained sentence encoder with which blend also describes the text "
        "columns: a name on Hugging Face, such as Xenova/all-MiniLM-L6-v2, or a folder.",
    )


def folder_named(source: str, base: Path) -> Path | None:
    """Return the folder that `source` means from `base`, or None if it is a name on the hub."""
    is_path = source.startswith((".", "/")) or (base / source).is_dir()
    return base / source if is_path else None
