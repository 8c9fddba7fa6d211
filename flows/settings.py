"""The flows' settings: every stage's, in one flat model. Flags, TOML and forms derive from it."""

from pathlib import Path
from typing import Any, Self

from pydantic import Field

from firstlight.data import SAMPLE
from firstlight.tasks.core.errors import InputError
from firstlight.tasks.core.settings import StageSettings, anchored_at
from firstlight.tasks.evaluation.papers.second_settings import SecondPaperSettings
from firstlight.tasks.evaluation.papers.settings import PaperSettings
from firstlight.tasks.evaluation.settings import EvaluationSettings
from firstlight.tasks.features.text.settings import folder_named
from firstlight.tasks.ingest.settings import HoldOutSettings
from firstlight.tasks.outputs.experiment.settings import ExperimentSettings
from firstlight.tasks.outputs.publish.settings import DEFAULT_OUT, SAMPLE_OUT, PublishSettings
from firstlight.tasks.serving.settings import RecommenderSettings, SavedModelSettings


class FlowSettings(StageSettings, frozen=True):
    base_folder: Path | None = Field(
        None, description="Where relative paths start from. Default: the working directory."
    )
    dask_scheduler: str | None = Field(
        None, description="Address of a Dask scheduler whose workers share the --out folder."
    )
    shards: int = Field(8, ge=1, le=4096, description="Shards of users to rank on Dask.")


class Settings(
    FlowSettings,
    PublishSettings,
    SavedModelSettings,
    RecommenderSettings,
    ExperimentSettings,
    frozen=True,
):
    """The settings of a run. With no inputs named, it runs on the bundled sample."""

    @property
    def is_sample(self) -> bool:
        return not (self.interactions or self.items or self.attributes or self.movielens)

    def absolute_paths(self, folder: Path) -> dict[str, Any]:
        """Return the settings that hold paths, with relative ones anchored at `folder`."""
        paths = {name: folder / value for name, value in self if isinstance(value, Path)}
        others = {"never_show": anchored_at(folder, self.never_show)}
        if encoder := self.text_model and folder_named(self.text_model, folder):
            others["text_model"] = str(encoder)
        return paths | others | self.absolute_locations(folder)

    def anchored(self) -> Self:
        """Name the output folder, and make each path mean the same from any directory."""
        base = (self.base_folder or Path()).absolute()
        out = base / (self.out or (SAMPLE_OUT if self.is_sample else DEFAULT_OUT))
        paths = self.absolute_paths(base) | {"out": out.resolve(), "base_folder": base}
        return self.model_copy(update=paths)

    def with_inputs(self) -> Self:
        """Point at the sample if no inputs are named."""
        sample = {name: str(SAMPLE / f"{name}.csv") for name in ("interactions", "items")}
        return self.model_copy(update=sample) if self.is_sample else self

    def require_deployable(self) -> None:
        """Refuse settings that make sense only at a terminal."""
        if self.is_sample:
            raise InputError(
                "A scheduled run must name its inputs. Set interactions and items, or movielens."
            )
        if self.base_folder and self.base_folder.is_absolute():
            return
        relative = [
            name
            for name, value in self.absolute_paths(Path.cwd()).items()
            if value != getattr(self, name)
        ]
        if relative or self.out is None:
            raise InputError(
                "A worker runs in a folder of its own, where a relative "
                f"{' and '.join(relative or ['out'])} would be lost. "
                "Set base_folder to an absolute path, or make the paths absolute."
            )


class ScheduleSettings(StageSettings, frozen=True):
    cron: str | None = Field(None, description="When to run, such as '0 3 * * *'.")
    interval: float | None = Field(None, ge=1, le=1e9, description="Seconds between runs.")
    timezone: str = Field("UTC", description="Time zone of --cron, such as Europe/Paris.")
    deployment: str = Field(
        "scheduled", pattern=r"^[\w -]+$", description="Name of the deployment in Prefect."
    )
    port: int = Field(
        4200, ge=0, lt=2**16, description="Port of the local Prefect server; 0 for any free one."
    )


class ServeSettings(ScheduleSettings, Settings, frozen=True):
    """The settings of a run, and when to start it."""


class BacktestSettings(Settings, EvaluationSettings, HoldOutSettings, frozen=True):
    """The settings of a run, and how to backtest it."""


# Pydantic's mypy plugin leaves copies of its own methods on these bases, which mypy then compares.
class ReproduceSettings(Settings, PaperSettings, SecondPaperSettings, frozen=True):  # type: ignore[misc, unused-ignore]
    """The settings of a run, and how to repeat the papers' experiments."""


COMMAND_SETTINGS: dict[str, type[Settings]] = {
    "run": Settings,
    "serve": ServeSettings,
    "evaluate": BacktestSettings,
    "reproduce": ReproduceSettings,
}
