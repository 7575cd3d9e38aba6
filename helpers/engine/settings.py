"""The settings that every command which asks a model takes, and the engine that they describe."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from helpers.core.workbench import user_path
from helpers.engine.engine import Engine

STORE_FILE = "replies.sqlite"


@dataclass(frozen=True, kw_only=True)
class RequestSettings:
    model_options: dict[str, Any] = field(default_factory=dict)
    temperature: float | str | None = None
    concurrency: int | None = None
    max_cost: float | None = None
    batch: bool = False
    scheduler: str | None = None

    @property
    def options(self) -> dict[str, Any]:
        """The model options, with the temperature if one was given."""
        return self.model_options | ({} if self.temperature is None else {"temperature": self.temperature})

    def open_engine(self, outputs: str | Path) -> Engine:
        return Engine(
            user_path(str(outputs)) / STORE_FILE,
            concurrency=self.concurrency,
            max_cost=self.max_cost,
            batch=self.batch,
            scheduler=self.scheduler,
        )
