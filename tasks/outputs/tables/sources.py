"""What the export reads."""

from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class ExportSources:
    """The folders of the earlier stages.

    Attributes:
        stored: The database that already holds the history.
        log, items: The inputs as they were read, for their rejected rows.
        features: Features by catalogue row.
        similar: Each item's most similar others, by catalogue row.
        known: The items that the model was fitted on, for their rules.
        placed: Today's groups, for each user's.
        numbered: Each item's group, under the ids that last from run to run.
        previous_groups: The previous run's item_groups.parquet, if there is one.
        past_lists, past_audiences: Each earlier run's file by its id, oldest first.
        experiment: The record of --control-share, if there has ever been one.
        newcomers: The lists of the users who have only attributes, if they get any.
    """

    stored: Path
    log: Path
    items: Path
    split: Path
    features: Path
    chosen: Path
    constraints: Path
    ranked: Path
    audiences: Path
    default_list: Path
    similar: Path
    known: Path
    placed: Path
    numbered: Path
    previous_groups: Path | None
    past_lists: dict[str, Path]
    past_audiences: dict[str, Path]
    experiment: Path | None
    newcomers: Path | None = None
