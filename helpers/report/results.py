"""A case's folder as the report sees it. Only step5_answers.csv has to be there."""

from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from helpers.analysis import baselines
from helpers.analysis.accuracy import POINT, accuracy_table, chance_level, cluster_numbers, in_mode_order
from helpers.analysis.comparisons import comparison_table
from helpers.analysis.summary import summary_table
from helpers.core.errors import InputError
from helpers.core.formats import TABLES
from helpers.core.record import read_record
from helpers.core.tables import _from_cells, _read_cells
from helpers.datasets.cases import SAMPLE_SUFFIX, Case, case_from_dict, case_names, load_case
from helpers.report.style import looks

_ANSWERS = TABLES["answers"]
_LONG_TEXTS = ("reply", "reason")


class Results:
    """`answers` is step 5's table less the replies, which `parts` reads. The rest is worked out when first used."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.record: dict[str, Any] = read_record(folder)
        self._tables: dict[str, pd.DataFrame] = {}
        self.answers = self._read_answers()
        self.case = self._case()
        self.accuracy = accuracy_table(self.answers)
        self.chance = chance_level(self.answers)
        self.models: list[str] = list(self.answers.model.unique())
        self.modes = in_mode_order(self.answers["mode"].unique())
        self.looks = looks(self.models)
        self.clusters = len(np.unique(cluster_numbers(self.answers)))
        self.is_calculation = self.case.task == "calculation" or "quantity" in self.answers
        marks = {"sample": self.case.is_sample, "incomplete": self.accuracy.failed.any()}
        self.status = ", ".join(mark for mark, applies in marks.items() if applies)

    def marked(self, title: str) -> str:
        """`title`, saying so if the questions are a sample or the run is incomplete."""
        return f"{title} [{self.status}]" if self.status else title

    @property
    def title(self) -> str:
        return self.case.title or self.case.name

    @property
    def answers_by(self) -> dict[str, str]:
        return {spec: model.get("answers_by", "") for spec, model in self.record.get("models", {}).items()}

    def has(self, *names: str) -> bool:
        return all((self.folder / TABLES[name].file).is_file() for name in names)

    def table(self, name: str) -> pd.DataFrame:
        """One of the small tables ("questions", "tokens", "meanings", "numbers"), for the questions that were asked."""
        if name not in self._tables:
            table = TABLES[name].read(self.folder)
            self._tables[name] = table[table.question_id.isin(self.answers.question_id.unique())]
        return self._tables[name]

    def parts(self, name: str, only: list[str]) -> Iterator[pd.DataFrame]:
        """These columns of "masked" or "answers", a few megabytes at a time."""
        table = TABLES[name]
        path = self.folder / table.file
        table.read(self.folder, only=["trial"])  # names the fault of a file that is broken or lacks a column
        for cells in _read_cells(path, only):
            yield _from_cells(cells, {**table.required, **table.optional}, path)

    @cached_property
    def masks(self) -> pd.DataFrame | None:
        """The masks that some model was asked about, with whether each baseline's rule is right."""
        if self.is_calculation or not self.has("masked"):
            return None
        asked = self.answers.filter([*baselines.MASK, "cluster"]).drop_duplicates(baselines.MASK)
        verdicts = baselines.apply_rules(self.parts("masked", baselines.MASK_COLUMNS))
        masks = verdicts.merge(asked.astype({"rate": float, "trial": float}), on=baselines.MASK)
        return None if masks.empty else masks

    @cached_property
    def baselines(self) -> pd.DataFrame | None:
        return None if self.masks is None else baselines.baseline_table(self.masks)

    @cached_property
    def comparisons(self) -> pd.DataFrame:
        rules = None if self.baselines is None else baselines.strongest_answers(self.masks, self.baselines)
        return comparison_table(self.answers, self.answers_by, rules)

    @cached_property
    def summary(self) -> pd.DataFrame:
        return summary_table(self.answers)

    def _read_answers(self) -> pd.DataFrame:
        path = self.folder / _ANSWERS.file
        if not path.is_file():
            others = sorted(found.parent.name for found in self.folder.parent.glob(f"*/{_ANSWERS.file}"))
            hint = f" These cases have results there: {', '.join(others)}." if others else ""
            raise InputError(f"{path} does not exist. Run `unmask run {self.folder.name}` first.{hint}")
        wanted = [name for name in (*_ANSWERS.required, *_ANSWERS.optional) if name not in _LONG_TEXTS]
        answers = _ANSWERS.read(self.folder, only=wanted)
        if "quantity" in answers and (answers.quantity == "").all():
            del answers["quantity"]
        _check_rows(answers, path)
        if self.has("questions") and ("cluster" not in answers or (answers.cluster == "").all()):
            questions = TABLES["questions"].read(self.folder, only=["question_id", "cluster"])
            answers["cluster"] = answers.question_id.map(dict(questions.to_numpy())).fillna("").astype("str")
        return answers

    def _case(self) -> Case:
        name = self.folder.resolve().name
        if "case" in self.record:
            return case_from_dict({"name": name, **self.record["case"]})
        if name.removesuffix(SAMPLE_SUFFIX) in case_names():
            return load_case(name)
        return Case(name, is_sample=name.endswith(SAMPLE_SUFFIX))


def _check_rows(answers: pd.DataFrame, path: Path) -> None:
    if answers.empty:
        raise InputError(f"{path} holds no answers. Run `unmask run {path.parent.name}` to fill it.")
    keys = ["question_id", *POINT, "trial"]
    faults = {f"has no {name}": answers[name].isna() | (answers[name] == "") for name in [*keys, "outcome"]}
    faults["has a rate outside 0 to 100"] = ~answers.rate.between(0, 100)
    faults["repeats an earlier one's question, model, mode, rate and trial"] = answers.filter(
        [*keys, "quantity"]
    ).duplicated()
    for fault, rows in faults.items():
        if rows.any():
            raise InputError(f"{path}: row {rows.idxmax() + 1} below the header {fault}. Mend or remove it.")
