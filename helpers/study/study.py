"""What a notebook holds: one case, its settings and its folder."""

import filecmp
import platform
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from importlib import metadata
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import pandas as pd

from helpers.core.errors import InputError, MissingKeyError, unknown
from helpers.core.formats import TABLES
from helpers.core.record import read_record, update_record
from helpers.core.workbench import shown_path, user_path
from helpers.datasets.cases import SAMPLE_SUFFIX, case_names
from helpers.engine import Engine
from helpers.models import Model, load_model
from helpers.study.folder import locked, set_aside
from helpers.study.parameters import check_parameters
from helpers.study.pipeline import SENDING, built_on, step_writing
from helpers.study.settings import SETTING_NAMES, resolve

VETTING_FILE = "vetting.csv"
_PACKAGES = ("unmask", "spacy", "pandas", "papermill", "ctranslate2", "transformers", "torch")
_SERVICE_PACKAGES = ("openai", "anthropic", "ollama", "genai-prices")


def open_study(case: str, outputs: str | Path = "outputs", **settings: Any) -> "Study":
    """The study in `<outputs>/<case>`. A setting given as None is the preset's; one left out is as last recorded."""
    for_other_steps = check_parameters(also=SETTING_NAMES)
    recorded = read_record(user_path(str(outputs)) / str(case)).get("settings", {})
    inherited = {name: recorded[name] for name in recorded if name in SETTING_NAMES and name not in SENDING}
    if not recorded:  # Every earlier step has yet to run, and a new case is known only by its `data`.
        inherited = for_other_steps
    study = Study(str(case), outputs, with_recorded_data(str(case), settings, recorded), inherited)
    study.for_other_steps = for_other_steps
    if for_other_steps and recorded:
        print(f"Not used by this step: {', '.join(for_other_steps)}. They apply only if an earlier step has to run.")
    return study


def with_recorded_data(case: str, given: dict[str, Any], recorded: Mapping[str, Any]) -> dict[str, Any]:
    """A study of the user's own has no other data than the file that it was started with."""
    if given.get("data", "") is not None or case.removesuffix(SAMPLE_SUFFIX) in case_names():
        return given
    described = ("data", "columns", "answer_format", "spacy_model")
    return given | {name: given.get(name) or recorded.get(name) for name in described}


class Study:
    def __init__(
        self, case: str, outputs: str | Path, given: Mapping[str, Any], inherited: Mapping[str, Any] | None = None
    ) -> None:
        self._given, self._inherited = dict(given), dict(inherited or {})
        self.case, self.settings = resolve(case, self._inherited | self._given)
        self.outputs = user_path(str(outputs))
        self.folder = self.outputs / self.case.name
        self.for_other_steps: dict[str, Any] = {}
        self.missing_keys: set[str] | None = None  # A dry run gathers these messages, where a real one stops.

    def __repr__(self) -> str:
        return f"<Study {self.case.name!r} in {shown_path(self.folder)}>"

    def path(self, name: str) -> Path:
        if name not in TABLES:
            raise unknown("table", name, TABLES)
        return self.folder / TABLES[name].file

    def read(self, name: str, only: list[str] | None = None) -> pd.DataFrame:
        """One of the study's tables. If it is not there yet, the notebooks that make it are run first."""
        if not self.path(name).exists():
            self._make(name)
        return TABLES[name].read(self.folder, only)

    def write(self, name: str, table: pd.DataFrame, *, extends: bool = False, **sections: Any) -> None:
        """Save a table, and `sections` in run.json. Unless it `extends` the one there, that moves to previous/."""
        path = self.path(name)
        with locked(self.folder), TemporaryDirectory(dir=self.folder, prefix=".draft") as drafts:
            draft = TABLES[name].write(table, Path(drafts))
            is_same = path.exists() and filecmp.cmp(draft, path, shallow=False)
            outdated = [] if is_same or extends else [other for other in built_on(name) if self.path(other).exists()]
            if outdated:
                kept = set_aside(self.folder, self._staying(outdated))
                print(f"Earlier results that no longer fit are kept in {shown_path(kept)}")
            self._record(name, outdated, sections)
            if not is_same:
                draft.replace(path)
        print(f"Wrote {shown_path(path)} ({len(table):,} rows)")

    def decoders(self) -> list[Model]:
        """The models to ask, each checked: a missing key or server stops the run here, before any work."""
        settings = self.settings
        defaults = {"temperature": "default"} if settings.preset == "paper" else {}
        return [self.checked(load_model(spec, settings.options, defaults=defaults)) for spec in settings.models]

    def checked(self, model: Model) -> Model:
        try:
            self.engine().check(model)
        except MissingKeyError as error:
            if self.missing_keys is None:
                raise
            self.missing_keys.add(str(error))
        return model

    def definer_cost(self) -> float:
        """The dollars that step 2 spent when it last ran."""
        return read_record(self.folder).get("definer", {}).get("usage", {}).get("cost") or 0

    def engine(self) -> Engine:
        return self.settings.open_engine(self.outputs)

    @contextmanager
    def asking(self) -> Iterator[Engine]:
        """An engine, with the folder locked, so that two runs never pay for the same requests."""
        with locked(self.folder):
            yield self.engine()

    def _make(self, name: str) -> None:
        from helpers.study.run import run_steps

        step = step_writing(name)
        if step.number >= 5:  # It may cost money, so it is never started unasked.
            raise InputError(
                f"{shown_path(self.path(name))} does not exist yet. Run {step.notebook}.ipynb first, "
                f"or `unmask run {self.case.name}`."
            )
        print(f"{self.path(name).name} does not exist yet, so the steps that lead to it run first.")
        earlier = Study(self.case.name, self.outputs, self._given | self.for_other_steps, self._inherited)
        run_steps(earlier, until=step.number, only_missing=True)
        self.case, self.settings = earlier.case, earlier.settings

    def _staying(self, outdated: list[str]) -> list[Path]:
        staying = [self.path(name) for name in TABLES if name not in outdated]
        if "questions" not in outdated:
            staying.append(self.folder / VETTING_FILE)
        if self.settings.data and (data := user_path(self.settings.data)).is_relative_to(self.folder):
            staying.append(self.folder / data.relative_to(self.folder).parts[0])
        return staying

    def _record(self, name: str, outdated: list[str], sections: dict[str, Any]) -> None:
        record, step = read_record(self.folder), step_writing(name)
        stale = {str(step_writing(table).number) for table in (name, *outdated)}
        if "answers" in outdated:
            sections.setdefault("models", {})
        update_record(
            self.folder,
            case=self.case.as_dict(),
            settings=record.get("settings", {}) | {key: getattr(self.settings, key) for key in step.settings},
            steps={number: key for number, key in record.get("steps", {}).items() if number not in stale},
            versions=_versions(self.case.language),
            **sections,
        )


def _versions(spacy_model: str) -> dict[str, str]:
    versions = {"python": platform.python_version()}
    for package in filter(None, (*_PACKAGES, *_SERVICE_PACKAGES, spacy_model)):
        with suppress(metadata.PackageNotFoundError):
            versions[package] = metadata.version(package)
    return versions
