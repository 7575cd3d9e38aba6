"""What a build is asked to do, checked before any work."""

import math
import re
from dataclasses import dataclass, field
from pathlib import Path

from helpers.core.errors import InputError, require, unknown
from helpers.core.workbench import user_path
from helpers.engine.settings import RequestSettings

KINDS = ("rqa", "uqa")


@dataclass(frozen=True, kw_only=True)
class BuildSettings(RequestSettings):
    kind: str
    name: str | None = None
    model: str | None = None  # writes UQA's questions; checks both kinds unless there is a `checker`
    checker: str | None = None
    check: bool = True
    start: str = ""
    end: str | None = None
    documents: list[str] = field(default_factory=list)
    per_passage: int = 3
    passages: int | None = None
    seed: int = 12345
    outputs: str = "outputs"
    dry_run: bool = False

    def __post_init__(self) -> None:
        if self.kind not in KINDS:
            raise unknown("kind of questions", self.kind, KINDS)
        if self.name is not None and not re.fullmatch(r"\w[\w.+-]*", str(self.name)):
            raise InputError(f"{self.name!r} can't name a build: use letters, digits, '-', '_' and '.'.")
        if self.kind == "uqa" and not self.model:
            raise InputError("Writing questions takes a chat model. Name one, as in --model ollama:llama3.2:3b.")
        if self.checker and not self.check:
            raise InputError("A checker is named, but the check is off. Leave out --checker or --no-check.")
        for name in ("per_passage", "passages", "concurrency"):
            value = getattr(self, name)
            if not (type(value) is int and value >= 1) and (value is not None or name == "per_passage"):
                raise InputError(f"{name} should be a whole number from 1 up, not {value!r}.")
        require(bool, check=self.check, dry_run=self.dry_run, batch=self.batch)
        require(dict, model_options=self.model_options)
        if self.max_cost is not None and not (isinstance(self.max_cost, int | float) and 0 <= self.max_cost < math.inf):
            raise InputError(f"max_cost should be an amount of US dollars, not {self.max_cost!r}.")

    @property
    def folder(self) -> Path:
        return user_path(str(self.outputs)) / "built" / str(self.name or f"fresh-{self.kind}")
