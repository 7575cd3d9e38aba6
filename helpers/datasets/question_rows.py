"""A file's rows as the table of questions. Every row becomes a question or an error."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeVar

import pandas as pd

from helpers.core.errors import InputError
from helpers.core.files import fingerprint
from helpers.datasets.answer_keys import Key, gold_numbers
from helpers.datasets.cells import as_list, as_text, unguarded, without_html, without_labels
from helpers.datasets.columns import Layout, no_options
from helpers.datasets.number_keys import exact_number, split_solution, written
from helpers.datasets.records import Record, Records, column_key

MAX_CHARACTERS = 100_000
MAX_OPTIONS = 26
_COUNTING = {"unmask": "one-based", "realtimeqa": "zero-based", "": ""}

Parsed = TypeVar("Parsed")


@dataclass(slots=True)
class _Question:
    key: Key
    id: str
    cluster: str
    context: str
    question: str


def question_table(records: Records, layout: Layout, *, answer_format: str) -> pd.DataFrame:
    """The columns of questions.csv, in the file's order."""
    for record in records.rows:  # Before the slower work, so that a large file is refused early.
        _check_length(
            record, [record.get(layout.question), "" if layout.drops_last_line else record.get(layout.context)]
        )
    questions = [_question(record, layout) for record in records.rows]
    keys = [question.key for question in questions]
    if layout.options:
        golds = gold_numbers(keys, answer_format, counting=_COUNTING[layout.known_format])
        answers: dict[str, Any] = {"gold": golds}
    else:
        golds = [0] * len(keys)
        answers = {"gold": pd.array([None] * len(keys), "Int64"), **_numbers(records, layout, keys, answer_format)}
    if any(question.id for question in questions):
        _check_ids(questions)
    else:
        _make_ids(questions, golds)
    return pd.DataFrame(
        {
            "question_id": [question.id for question in questions],
            "cluster": _clusters(questions),
            "context": [question.context for question in questions],
            "question": [question.question for question in questions],
            "options": [question.key.options for question in questions],
            **answers,
        }
    )


def _numbers(records: Records, layout: Layout, keys: list[Key], answer_format: str) -> dict[str, list[str]]:
    """Keys and solutions, unless this looks like multiple choice whose options we failed to find."""
    solutions, texts = zip(*(split_solution(key.answer) for key in keys), strict=True)
    numbers = [exact_number(text) for text in texts]
    if answer_format != "number" and not any(solutions) and layout.known_format != "unmask":
        if answer_format or numbers.count(None) > len(numbers) / 2:
            raise no_options(records)
        others = [records.rows[0].get(column) for column in layout.unused(records)]
        most = MAX_OPTIONS if any(str(cell).startswith(("[", "{")) for cell in others) else len(others)
        if most > 1 and all(text.isdecimal() and int(text) <= most for text in texts):
            raise InputError(f"{no_options(records)} If the answers are results, add --answer-format number.")
    for key, text, number in zip(keys, texts, numbers, strict=True):
        if number is None:
            raise key.record.error(f"the answer {text[-60:]!r} is not one number, such as 1250, 0.75 or 3/4.")
    if layout.solution not in ("", layout.answer):
        solutions = tuple(
            unguarded(_cell(key.record, layout.solution, as_text)).partition("####")[0].strip() for key in keys
        )
    return {"number": [written(number) for number in numbers if number is not None], "solution": list(solutions)}


def _question(record: Record, layout: Layout) -> _Question:
    def text(column: str) -> str:
        cell = _cell(record, column, as_text) if column else ""
        return unguarded(cell) if layout.known_format == "unmask" else cell

    _check_length(record, [record.get(column) for column in layout.options], slack=10)  # Before any parsing.
    context, question = text(layout.context), text(layout.question)
    if not question:
        raise record.error(f"the question (column {layout.question!r}) is empty. Fill it in, or delete the row.")
    if layout.drops_last_line:
        context = context.rpartition("\n")[0].strip()
    options = _options(record, layout) if layout.options else []
    _check_length(record, [context, question, *options])
    if layout.known_format == "realtimeqa" and column_key(layout.context) == "evidence":
        context = without_html(context)
    answer = _cell(record, layout.answer, lambda cell: _answer(cell, options))
    return _Question(Key(record, answer, options), text(layout.id), text(layout.cluster), context, question)


def _cell(record: Record, column: str, parse: Callable[[Any], Parsed]) -> Parsed:
    try:
        return parse(record.get(column))
    except ValueError as error:
        raise record.error(f"column {column!r} {error}") from None


def _check_length(record: Record, parts: list[Any], slack: int = 1) -> None:
    """`slack` allows for the escapes in a list that is still text."""
    length = sum(len(part) for part in parts if isinstance(part, str))
    if length > MAX_CHARACTERS * slack:
        raise record.error(f"it has {length:,} characters, and the limit for a question is {MAX_CHARACTERS:,}.")


def _options(record: Record, layout: Layout) -> list[str]:
    if isinstance(listed := record.get(layout.options[0]), list) and any(listed[MAX_OPTIONS:]):
        options = listed
    elif len(layout.options) == 1:
        options = _cell(record, layout.options[0], as_list)
    else:
        options = [_cell(record, column, as_text) for column in layout.options]
    while options and not options[-1]:
        options.pop()
    if not 2 <= len(options) <= MAX_OPTIONS:
        raise record.error(f"a question needs 2 to {MAX_OPTIONS} options, and this one has {len(options):,}.")
    if "" in options:
        raise record.error(f"option {options.index('') + 1} is empty, though a later one is not.")
    return options if layout.known_format == "unmask" else without_labels(options)


def _answer(cell: Any, options: list[str]) -> str:
    if isinstance(cell, str):
        cell = as_text(cell)
        if cell.startswith("[") and cell not in options and len(cell) < MAX_CHARACTERS:
            cell = _listed(cell)
    if isinstance(cell, list):
        if len(cell) > 1:
            raise ValueError(f"gives {len(cell)} answers, and a question can have only one.")
        cell = cell[0] if cell else ""
    if not (answer := as_text(cell)):
        raise ValueError("is empty. Every question needs its answer.")
    return answer


def _listed(cell: str) -> list[str]:
    try:
        return as_list(cell)
    except ValueError:
        return [cell[1:].removesuffix("]")]  # [B]


def _check_ids(questions: list[_Question]) -> None:
    rows: dict[str, int] = {}
    for question in questions:
        record = question.key.record
        if not question.id:
            raise record.error("it has no id, though other rows have. Give every row an id, or none.")
        if question.id in rows:
            raise record.error(f"duplicate id {question.id[:60]!r}, which row {rows[question.id]} has too.")
        rows[question.id] = record.number


def _make_ids(questions: list[_Question], golds: list[int]) -> None:
    """From the text alone, so that a question keeps its masks when rows are moved or added."""
    copies: Counter[str] = Counter()
    for question, _ in sorted(zip(questions, golds, strict=True), key=lambda pair: (pair[1], pair[0].cluster)):
        name = "q" + fingerprint(question.context, question.question, question.key.options)[:12]
        copies[name] += 1
        question.id = name if copies[name] == 1 else f"{name}-{copies[name]}"


def _clusters(questions: list[_Question]) -> list[str]:
    sharing = Counter(question.context for question in questions)
    given = {question.cluster for question in questions}

    def cluster(question: _Question) -> str:
        if question.context and sharing[question.context] > 1:
            return "passage-" + fingerprint(question.context)[:12]
        return f"question-{question.id}" if question.id in given else question.id

    return [question.cluster or cluster(question) for question in questions]
