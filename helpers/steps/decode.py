"""Step 5: put every masked prompt to every model, and score the replies."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain
from typing import Any

import pandas as pd
from more_itertools import chunked

from helpers.core.formats import TABLES
from helpers.engine import Engine
from helpers.models import Model, Reply, Request
from helpers.steps.fields import field_texts
from helpers.steps.grid import choose_rows
from helpers.steps.prompts import PromptWriter
from helpers.steps.tasks import load_task

_ROWS_AT_ONCE = 20_000
_REQUESTS_AT_ONCE = 260_000  # three models on the published grid
_MASK_KEY = ["question_id", "mode", "rate", "trial"]
_KEY_COLUMNS = ("question_id", "model", "mode", "rate", "trial", "n_options")
_LAST_COLUMNS = ("reply", "reason", "cluster", "hidden_share")


class Decoding:
    """The requests of one study, which can be shown, priced or sent."""

    def __init__(
        self, masked: pd.DataFrame, meanings: pd.DataFrame, questions: pd.DataFrame, models: Sequence[Model], task: str
    ) -> None:
        self.masked = masked
        self.models = models
        self._asked = questions
        self.task = load_task(task)
        self.questions = {question.question_id: question for question in questions.itertuples()}
        texts = chain(
            (text for question in self.questions.values() for text in field_texts(question).values()),
            meanings["meaning"],
            meanings["category"],
        )
        characters = sorted({character for text in texts for character in text})
        self.writers = {model.spec: self._writer(model, meanings, characters) for model in models}

    def __len__(self) -> int:
        return len(self.masked) * len(self.models)

    def prompt(self, row: Any, model: Model) -> str:
        return self.writers[model.spec].prompt(row)

    def example(self, question_id: str | None = None, rate: float | None = None, mode: str | None = None) -> str:
        """One prompt of the first model, under a line that says which. The default rate is a middling one."""
        rows = choose_rows(self.masked, question_id=question_id, mode=mode, trial=None)
        row = next(choose_rows(rows, rate=rows["rate"].iloc[len(rows) // 2] if rate is None else rate).itertuples())
        model = self.models[0]
        label = f"Question {row.question_id}, {row.mode} mode, rate {row.rate:g}, as {model.spec} gets it:"
        return f"{label}\n\n{self.prompt(row, model)}"

    def requests(self) -> Iterator[tuple[Model, Request]]:
        """In step 4's order, with the models taking turns: a run cut short has every rate and model, on fewer draws."""
        return self._requests(self.masked)

    def run(self, engine: Engine) -> pd.DataFrame:
        """Every request leaves a row, whatever became of it, with the columns that a researcher added before."""
        columns = [*_KEY_COLUMNS, *self.task.COLUMNS, *_LAST_COLUMNS]
        parts = chunked(self._scored(engine), _ROWS_AT_ONCE)
        answers = pd.concat([pd.DataFrame(part, columns=columns) for part in parts], ignore_index=True)
        for name, table, key in (("masked", self.masked, _MASK_KEY), ("questions", self._asked, ["question_id"])):
            if added := [column for column in TABLES[name].added(table) if column not in answers]:
                answers = answers.merge(table[[*key, *added]], how="left", on=key)
        return answers

    def _writer(self, model: Model, meanings: pd.DataFrame, characters: list[str]) -> PromptWriter:
        wording = replace(self.task.wording(model), code_brackets=model.code_brackets)
        return PromptWriter(meanings, replace(wording, spellings=model.spellings(characters)))

    def _requests(self, masked: pd.DataFrame) -> Iterator[tuple[Model, Request]]:
        for row, model in self._pairs(masked):
            writer = self.writers[model.spec]
            yield model, self.task.request(writer.prompt(row), row, model, writer.wording)

    def _pairs(self, masked: pd.DataFrame) -> Iterator[tuple[Any, Model]]:
        for start in range(0, len(masked), _ROWS_AT_ONCE):
            part = masked.iloc[start : start + _ROWS_AT_ONCE].astype(object)  # plain values, not numpy's
            yield from ((row, model) for row in part.itertuples() for model in self.models)

    def _scored(self, engine: Engine) -> Iterator[tuple[Any, ...]]:
        """A huge study is asked in parts, so that its replies are never all held as objects."""
        rows = max(_REQUESTS_AT_ONCE // len(self.models), 1)
        starts = range(0, len(self.masked), rows)
        for number, start in enumerate(starts, 1):
            part = self.masked.iloc[start : start + rows]
            label = "Decoding" if len(starts) == 1 else f"Decoding, part {number} of {len(starts)}"
            total = len(part) * len(self.models)
            yield from self._score(part, engine.ask_all(self._requests(part), total=total, label=label))

    def _score(self, masked: pd.DataFrame, replies: list[Reply]) -> Iterator[tuple[Any, ...]]:
        for (row, model), reply in zip(self._pairs(masked), replies, strict=True):
            question = self.questions[row.question_id]
            key = (row.question_id, model.spec, row.mode, row.rate, row.trial, len(row.options))
            for scores in self.task.score(reply, row, question, model, self.writers[model.spec].wording):
                yield *key, *scores, reply.text, reply.reason, question.cluster, row.hidden_share
