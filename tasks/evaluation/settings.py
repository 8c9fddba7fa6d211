"""The settings of a backtest."""

from typing import get_args

from pydantic import Field

from firstlight.tasks.core.settings import StageSettings
from firstlight.tasks.models.settings import MethodName


class EvaluationSettings(StageSettings, frozen=True):
    methods: list[MethodName] = Field(
        list(get_args(MethodName)),
        description="The methods to backtest; repeatable. random is always one.",
    )
    folds: int = Field(3, ge=1, le=100, description="Times to hide items and refit.")
