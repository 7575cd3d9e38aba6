"""What a run of the MCQ judge is asked to do."""

from dataclasses import dataclass, field
from pathlib import Path

from helpers.core.errors import InputError, require
from helpers.core.workbench import user_path
from helpers.engine.settings import RequestSettings


@dataclass(frozen=True, kw_only=True)
class McqSettings(RequestSettings):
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
    dry_run: bool = False

    def __post_init__(self) -> None:
        require(bool, force_eval=self.force_eval, dry_run=self.dry_run)
        require(dict, columns=self.columns, model_options=self.model_options)
        for name in ("output", "mcqs", "gold_path", "prompts", "outputs"):
            if getattr(self, name) == "":
                raise InputError(f"{name} is empty. Give a path, or leave it out.")

    def path(self, name: str) -> Path | None:
        return None if getattr(self, name) is None else user_path(str(getattr(self, name)))
