"""What a backtest hands to the stages that judge it."""

from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Trial:
    """A method fitted without the hidden interactions, and those interactions.

    Attributes:
        truth: The file of hidden interactions. No earlier stage is given it.
        split: What was left of the inputs.
        candidates: The file of catalogue rows that may be listed.
        constraints: The business rules.
        scorer: The method.
    """

    truth: Path
    split: Path
    candidates: Path
    constraints: Path
    scorer: Path


@dataclass(frozen=True)
class Fold:
    """One fold's results.

    Attributes:
        hiding: The summary of its night, or of how its items were hidden.
        measured: Each method's measures.
        learned: The summary of what `blend` learned, if it ran.
    """

    hiding: Path
    measured: dict[str, Path]
    learned: Path | None
