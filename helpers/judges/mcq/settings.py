"""What a run of the MCQ judge is asked to do."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from helpers.core.errors import InputError
from helpers.core.workbench import user_path


@dataclass(frozen=True, kw_only=True)
class McqSettings:
    model: str = "embedded"
    output: str | None = None
    mcqs: str | None = None
    gold_path: str | None = None
    criteria: str | int | list[int] | None = None
    force_eval: bool = False
    prompts: str | None = None
    columns: dict[str, str] = field(default_factory=dict)
    answer_format: str | None = None
    outputs: str = "outputs"
    model_options: dict[str, Any] = field(default_factory=dict)
    temperature: float | str | None = None
    concurrency: int | None = None
    dry_run: bool = False
    max_cost: float | None = None
    batch: bool = False
    scheduler: str | None = None

    def __post_init__(self) -> None:
        for name in ("force_eval", "dry_run"):  # papermill passes `false` as a text, which would count as true.
            if not isinstance(getattr(self, name), bool):
                raise InputError(f"{name} should be True or False, not {getattr(self, name)!r}.")
        for name in ("columns", "model_options"):
            if not isinstance(getattr(self, name), dict):
                raise InputError(f'{name} should be a mapping such as {{"key": "value"}}.')
        for name in ("output", "mcqs", "gold_path", "prompts", "outputs"):
            if getattr(self, name) == "":
                raise InputError(f"{name} is empty. Give a path, or leave it out.")

    def path(self, name: str) -> Path | None:
        return None if getattr(self, name) is None else user_path(str(getattr(self, name)))
