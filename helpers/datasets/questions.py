"""The questions of a case, from pinned public data, a bundled sample or the user's own file."""

import pkgutil
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path

import pandas as pd

from helpers.core.advice import say
from helpers.core.errors import InputError, unknown
from helpers.core.files import file_sha256
from helpers.core.text import encoded_as
from helpers.core.workbench import resource, user_path
from helpers.datasets.answer_keys import ANSWER_FORMATS
from helpers.datasets.cases import Case, Source, number_factor
from helpers.datasets.columns import expected_names, find_layout, no_options
from helpers.datasets.downloads import fetch
from helpers.datasets.question_rows import question_table
from helpers.datasets.records import Record, column_key, read_records

# Each task reads its own questions: from a case, its file and a least number, to a table and the files' hashes.
_READERS = {
    "choice": "helpers.datasets.questions:load_choices",
    "number": "helpers.datasets.questions:load_choices",
    "calculation": "helpers.datasets.calculations:load_problems",
    "free-text": "helpers.judges.kqa.gold:load_study",
}
_TRUTH = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}


@dataclass(frozen=True)
class QuestionSet:
    table: pd.DataFrame  # the columns of questions.csv, in the case's fixed order
    sources: dict[str, str]  # name -> SHA-256


def load_questions(case: Case, at_least: int = 0) -> QuestionSet:
    """All the case's questions. A run on N questions takes the first N; a generator makes `at_least` so many."""
    with encoded_as(case.data.encoding):
        return QuestionSet(*pkgutil.resolve_name(_READERS[case.task])(case, source_file(case.data), at_least))


def read_questions(
    path: str | Path, *, columns: Mapping[str, str] | None = None, answer_format: str = "", context: str = "auto"
) -> pd.DataFrame:
    """The multiple-choice questions in a file. `columns` maps our names to the file's."""
    return _read(user_path(path), "choice", dict(columns or {}), answer_format, context)


def with_task(case: Case) -> Case:
    """On the user's data: a file with options is multiple choice, and one without has numbers for answers."""
    if case.task not in ("choice", "number"):
        return case
    source = case.data
    try:
        records = read_records(source_file(source), expected_names(source.columns))
        return replace(case, task="choice" if find_layout(records, source.columns, "auto").options else "number")
    except InputError:  # Step 1 reports it. The later steps need no file.
        return case


def source_file(source: Source) -> Path:
    """The local file that a case reads: the checked download, the user's file, or else a shipped one."""
    if bool(source.pinned) == bool(source.file):
        raise InputError("A case's [data] table needs either `pinned` or `file`.")
    if source.pinned:
        return fetch(source.pinned)
    shipped = resource(source.file)
    return shipped if source.file.startswith("data/") and shipped.exists() else user_path(source.file)


def load_choices(case: Case, path: Path, at_least: int) -> tuple[pd.DataFrame, dict[str, str]]:
    source = case.data
    if case.task == "number" and number_factor(case.numbers.factor):
        raise InputError("Converting a problem's numbers would make its key wrong. Give --numbers off.")
    table = _read(path, case.task, source.columns, source.answer_format, source.context, source.keep_if)
    if source.order_seed:
        table = table.sample(frac=1, random_state=source.order_seed, ignore_index=True)
    return table, {source.pinned or source.file: file_sha256(path)}


def _read(
    path: Path, task: str, columns: dict[str, str], answer_format: str, context: str, keep_if: str = ""
) -> pd.DataFrame:
    if answer_format and answer_format not in (*ANSWER_FORMATS, "number"):
        raise unknown("answer format", answer_format, ANSWER_FORMATS)
    records = read_records(path, expected_names(columns))
    layout = find_layout(records, columns, context)
    if task == "choice" and not layout.options:
        raise no_options(records)
    if task == "number":
        layout = replace(layout, options=())
    if context == "auto" and not layout.context and (unused := layout.unused(records)):
        say(
            f"{path.name} has no context column, so its questions are asked without one. "
            f"To show one of its other columns ({', '.join(unused)[:200]}), add --column context=NAME."
        )
    if keep_if:
        if column_key(keep_if) not in records.columns:
            raise InputError(f"{path}: {unknown('keep_if column', keep_if, records.columns.values())}")
        records = replace(records, rows=[row for row in records.rows if _is_true(row, keep_if)])
        if not records.rows:
            raise InputError(f"{path} has no row in which {keep_if!r} is true.")
    return question_table(records, layout, answer_format=answer_format)


def _is_true(record: Record, column: str) -> bool:
    truth = _TRUTH.get(str(record.get(column)).strip().lower())
    if truth is None:
        raise record.error(f"column {column!r} should be True or False, not {record.get(column)!r}.")
    return truth
