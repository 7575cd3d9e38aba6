"""The stages of a build that need a model or the network. notebooks/build_questions.ipynb runs them in turn."""

from dataclasses import asdict
from typing import Any

import pandas as pd

from helpers.builders.answerability import apply_verdicts, check_requests
from helpers.builders.candidates import candidate_table
from helpers.builders.passages import read_passages
from helpers.builders.realtime import find_weeks, weekly_candidates
from helpers.builders.settings import BuildSettings
from helpers.builders.writing import writing_requests, written_candidates
from helpers.core.errors import InputError
from helpers.engine import describe_estimate
from helpers.models import EMBEDDED_MODEL, Model, Reply, Request, load_model


class Build:
    """In a dry run, `draft` prints the estimate and gives no candidates, so the later stages have nothing to do."""

    def __init__(self, settings: BuildSettings) -> None:
        self.settings = settings
        self._models: dict[str, Model] = {}
        self._engine = settings.open_engine(settings.outputs)
        self.writer = self._model(settings.model) if settings.kind == "uqa" else None
        self.checker = self._model(settings.checker or settings.model) if settings.check else None

    def read_sources(self) -> pd.DataFrame:
        """RQA's weeks, or UQA's passages."""
        settings = self.settings
        if settings.kind == "rqa":
            return find_weeks(settings.start, settings.end)
        documents = [settings.documents] if isinstance(settings.documents, str) else settings.documents
        return read_passages(documents, settings.passages)

    def draft(self, sources: pd.DataFrame) -> pd.DataFrame:
        if self.settings.dry_run:
            print(self._estimate(sources))
            return candidate_table([])
        for model in self._models.values():  # The checker too, before the writer is paid.
            self._engine.check(model)
        if not self.writer:
            return weekly_candidates(sources)
        replies = self._ask(self.writer, writing_requests(sources, self.settings.per_passage), "Writing")
        return written_candidates(sources, replies, writer=self.writer.spec, per_passage=self.settings.per_passage)

    def check(self, candidates: pd.DataFrame) -> pd.DataFrame:
        if not self.checker:
            return candidates
        replies = self._ask(self.checker, check_requests(candidates, self.checker), "Checking")
        return apply_verdicts(candidates, replies, self.checker.spec)

    def record(self, sources: pd.DataFrame) -> dict[str, Any]:
        """The settings, sources and models behind the questions."""
        usage = self._engine.usage()
        return {
            "settings": asdict(self.settings),
            "sources": dict(zip(sources.source, sources.sha256, strict=True)),
            "models": {
                spec: {
                    "answers_by": model.answers_by,
                    "identity": self._engine.identity(model),
                    "usage": usage.get(spec),
                }
                for spec, model in self._models.items()
            },
        }

    def _model(self, spec: str | None) -> Model:
        spec = str(spec or EMBEDDED_MODEL)
        if spec not in self._models:
            self._models[spec] = load_model(spec, self.settings.options)
        if self._models[spec].answers_by == "rule":
            raise InputError(f"{spec} is a rule that picks an option. It can neither write nor check a question.")
        return self._models[spec]

    def _ask(self, model: Model, requests: list[Request], label: str) -> list[Reply]:
        replies = self._engine.ask(model, requests, label=label) if requests else []
        self._engine.require_complete(replies)
        return replies

    def _estimate(self, sources: pd.DataFrame) -> str:
        per_passage = self.settings.per_passage
        work = [(self.writer, request) for request in writing_requests(sources, per_passage)] if self.writer else []
        if self.checker:
            candidates = _stand_ins(sources, per_passage) if self.writer else weekly_candidates(sources)
            work += [(self.checker, request) for request in check_requests(candidates, self.checker)]
        if not work:
            return "This build asks no model."
        note = "\nThe checks are counted as if every question were usable." if self.writer and self.checker else ""
        return describe_estimate(self._engine.estimate(work)) + note


def _stand_ins(passages: pd.DataFrame, per_passage: int) -> pd.DataFrame:
    """Questions of a usual length, each a different one, for pricing the checks before any is written."""
    return candidate_table(
        {"context": context, "question": f"{number}. {context[:80]}", "options": [context[:30]], "gold": 1}
        for context in passages.context
        for number in range(per_passage)
    )
