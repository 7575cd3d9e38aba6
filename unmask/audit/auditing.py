"""One audit: its questions, its models, and asking them."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd

from unmask.asking.decode import Decoding
from unmask.asking.variants import Variant, spec_of
from unmask.audit import seen_text
from unmask.audit.decoys import make_decoys
from unmask.audit.settings import (
    DESCRIBING_FILES,
    MASKING,
    MATCHED_SET,
    PROMPTING,
    QUESTIONS,
    RATES,
    TWINS,
    AuditSettings,
)
from unmask.audit.twin_replies import with_twins
from unmask.audit.verdicts import FEWEST_QUESTIONS, SEEN_TEXT, Finding, judge
from unmask.core.advice import in_notebook
from unmask.core.errors import InputError
from unmask.core.files import fingerprint
from unmask.core.formats import TABLES
from unmask.core.tables import read_table, write_table
from unmask.core.workbench import user_path
from unmask.data.cases import SAMPLE_SUFFIX, Case, case_names
from unmask.data.downloads import fetch
from unmask.data.questions import has_mixed_options
from unmask.engine import Work
from unmask.models import Model, full_spec
from unmask.models.providers.baseline import RULES
from unmask.runs.pipeline import SENDING
from unmask.runs.run import Run
from unmask.stats.baselines import PREFIX, apply_rules, as_answers
from unmask.study.job import StudyJob
from unmask.study.opening import start_study
from unmask.study.sources import choose_questions, prompt_variants
from unmask.study.study import Study

_REFERENCE = "reference-"  # begins the ids of the reference set
_NO_MEANINGS = pd.DataFrame(columns=["question_id", "code", "pos", "category", "meaning"])


class Audit:
    """Making one reads the questions and checks the settings. It asks no model."""

    def __init__(self, case: str, **settings: Any) -> None:
        given = {name: value for name, value in settings.items() if value is not None}
        checked = AuditSettings(**{"questions": QUESTIONS, "rates": RATES, **given})
        self.settings = replace(checked, rates=[0, *checked.rates])  # The stake is a part of the unmasked score.
        # The flags that describe a file are the reference's alone, if the audited case is one of ours.
        describes_reference = _is_case(case) and not checked.data and not _is_case(checked.reference or case)
        audited = self._study(case, checked.data, is_described=not describes_reference)
        self.case = audited.case
        self.run = Run(self.settings, f"audit/{self.case.name}")
        if self.case.task == "free-text":
            raise InputError(f"{case} has free-text answers. An audit needs options, numbers or calculations.")
        self.takes_twins = self.case.task != "choice" and TWINS in checked.tests
        self.takes_seen_text = SEEN_TEXT in checked.tests
        if set(checked.tests) == {TWINS} and not self.takes_twins:
            raise InputError(f"Twins are for numeric problems, and {case} has options. Name other tests (--tests).")
        self.questions, self.origin = choose_questions(audited)
        self._reference = self._reference_study(checked.reference) if checked.reference else None
        self.both_sets = self._with_reference(self._reference) if self._reference else None
        self.variants = prompt_variants(audited, self.questions if self.both_sets is None else self.both_sets)
        self.takes_matched_set = self.both_sets is not None and MATCHED_SET in checked.tests
        self.reference_models = [full_spec(spec) for spec in checked.reference_models or ()]
        self._loaded = {spec: self.run.load(spec) for spec in dict.fromkeys([*checked.models, *self.reference_models])}
        self.models = [self._loaded[spec] for spec in dict.fromkeys(checked.models)]
        self.writers = [model for model in self.models if model.writes and model.answers_by != "rule"]
        self.replies: list[pd.DataFrame] = []
        self.continuations = pd.DataFrame(columns=seen_text.COLUMNS).astype({"is_audited": bool})

    @cached_property
    def masking(self) -> Study:
        """Both sets as one study, so that the same rules mask them. Their numbers stay as a model may have met them."""
        assert self.both_sets is not None
        sets = self.both_sets.drop(columns="is_audited")
        path = self.run.folder / "steps" / f"sets-{fingerprint(sets.to_csv())[:12]}.csv"
        if not path.exists():
            write_table(sets, path, {**TABLES["questions"].required, **TABLES["questions"].optional})
        passed_on = {name: getattr(self.settings, name) for name in (*MASKING, *SENDING)}
        fixed = {"data": str(path), "questions": "all", "numbers": "off", "modes": ["regular"], "until": 4}
        if self.settings.definer == "published":
            fixed["definer"] = str(self._join_published_meanings(path.parent))
        return Study(self.case.name, path.parent, passed_on | fixed)

    @cached_property
    def weighing_references(self) -> list[Model]:
        """The reference models that seen-text uses: those that weigh texts, if another model that is audited does."""
        if not self.takes_seen_text:
            return []
        references = [self._loaded[spec] for spec in dict.fromkeys(self.reference_models)]
        weighing = [reference for reference in references if reference.weighs_texts]
        for model in self.writers:
            has_another = any(reference is not model for reference in weighing)
            if has_another and model.weighs_texts:
                return weighing
        return []

    def decoys(self) -> pd.DataFrame:
        """decoys.csv. Each set draws on its own numbers, so that its decoys are as common as its published texts."""
        audited = _decoys_of(self.questions, self.case, self.settings.seed)
        if not self.weighing_references or not _has_enough(audited):
            return audited
        assert self.both_sets is not None and self._reference is not None
        others = self.both_sets[~self.both_sets["is_audited"]]
        reference = _decoys_of(others, self._reference.case, self.settings.seed).assign(is_audited=False)
        return pd.concat([audited, reference], ignore_index=True)

    def twin_requests(self, twins: pd.DataFrame) -> Decoding:
        return unmasked(with_twins(self.questions, twins), self.models, self.case.task, self.variants)

    def masked_requests(self, study: Study | None = None) -> Decoding:
        """Both sets, for the audited models and the reference models."""
        if not study and in_notebook():  # A command has run the steps already.
            StudyJob(self.masking).run_steps()
        masked, meanings, questions = map((study or self.masking).read, ("masked", "meanings", "questions"))
        return Decoding(masked, meanings, questions, self.run.models, self.case.task, self.variants)

    def work(self, decoys: pd.DataFrame | None, *decodings: Decoding | None) -> Iterator[Work]:
        """All that the tests send."""
        for decoding in filter(None, decodings):
            yield from decoding.requests()
        if decoys is not None:
            yield from seen_text.all_requests(self._text_readers(decoys), decoys)

    def ask(self, decoding: Decoding) -> pd.DataFrame:
        self.run.check(*decoding.models)
        with self.run.asking() as engine:
            answers = decoding.run(engine)
        self.replies.append(answers.assign(model=answers["model"].map(spec_of)))  # All were asked in the one way.
        return self.replies[-1]

    def ask_to_continue(self, decoys: pd.DataFrame) -> pd.DataFrame:
        """continuations.csv"""
        readers = self._text_readers(decoys)
        if work := seen_text.all_requests(readers, decoys):
            self.run.check(*readers)
            with self.run.asking() as engine:
                replies = engine.ask_all(work, total=len(work), label="Continuing the texts")
            self.continuations = seen_text.mark_replies(readers, decoys, replies)
        return self.continuations

    def all_replies(self) -> pd.DataFrame:
        """replies.csv. Several tests ask the unmasked problems, which stand here once."""
        return pd.concat(self.replies, ignore_index=True).drop_duplicates()

    def missing_answers(self) -> pd.DataFrame:
        """The rows of the requests that got no reply."""
        replies = pd.concat([self.all_replies(), self.continuations]) if self.replies else self.continuations
        return replies.query("outcome == 'failed'")[["model", "reason"]]

    def judge(self, findings: Sequence[Finding]) -> list[Finding]:
        """Each model's verdicts. It gets none while an answer of its own, or of a reference model, is missing."""
        lacking = self.missing_answers()["model"]
        judged = []
        for model in self.models:
            own = [finding for finding in findings if finding.model == model.spec]
            judged += judge(own, missing=int(lacking.isin([model.spec, *self.reference_models]).sum()))
        return judged

    def _text_readers(self, decoys: pd.DataFrame) -> list[Model]:
        references = self.weighing_references if _has_enough(decoys[~decoys["is_audited"]]) else []
        return list(dict.fromkeys([*self.writers, *references]))

    def _join_published_meanings(self, folder: Path) -> Path:
        """One table of the meanings that were published for the two sets, under the ids that they have here."""
        assert self._reference is not None
        tables = []
        for case, name, prefix in (
            (self.case, self.settings.data or self.case.name, ""),
            (self._reference.case, self.settings.reference, _REFERENCE),
        ):
            if not case.data.meanings:
                raise InputError(f"No meanings were published for {name!r}. Choose another definer (--definer).")
            table = read_table(fetch(case.data.meanings), {})
            tables.append(table.assign(question_id=prefix + table["question_id"]))
        both = pd.concat(tables, ignore_index=True, join="inner")
        path = folder / f"meanings-{fingerprint(both.to_csv())[:12]}.csv"
        if not path.exists():
            write_table(both, path, {})
        return path

    def _study(self, case: str, data: str | None, *, is_described: bool) -> Study:
        names = ["questions", "models", *PROMPTING]  # With its models named, a case's default model is not taken.
        if is_described:
            names += DESCRIBING_FILES
        given = {name: getattr(self.settings, name) for name in names}
        return start_study(case, self.settings.outputs, given | {"data": data})

    def _reference_study(self, reference: str) -> Study:
        if self.case.task == "calculation":
            raise InputError("A calculation is audited by its twins alone. Leave out the reference (--reference).")
        if _is_case(reference):
            study = self._study(reference, None, is_described=False)
        elif user_path(reference).exists() or reference.startswith("hf:"):
            study = self._study("reference", reference, is_described=True)
        else:
            raise InputError(
                f"The reference {reference!r} is no file, and none of the cases: {', '.join(case_names())}."
            )
        if study.case.task != self.case.task:
            raise InputError(f"The answers of {reference} are of another kind than those of {self.case.name}.")
        return study

    def _with_reference(self, study: Study) -> pd.DataFrame:
        reference = self.settings.reference
        others, origin = choose_questions(study)
        others = others[~_texts(others).isin(_texts(self.questions))]
        if others.empty:
            raise InputError(f"Every question of {reference} is among the audited ones. A reference needs others.")
        self.origin["reference"] = origin | {"shared_and_left_out": origin["questions"]["used"] - len(others)}
        others = others.assign(question_id=_REFERENCE + others["question_id"], cluster=_REFERENCE + others["cluster"])
        sets = [self.questions.assign(is_audited=True), others.assign(is_audited=False)]
        return pd.concat(sets, ignore_index=True, join="inner")


def with_baselines(answers: pd.DataFrame, masked: pd.DataFrame) -> pd.DataFrame:
    """The answers, and those of each rule that understands nothing."""
    verdicts = apply_rules([masked]).assign(cluster="")
    rules = [as_answers(verdicts, rule) for rule in RULES if PREFIX + rule not in set(answers["model"])]
    return pd.concat([answers, *rules], ignore_index=True) if len(verdicts) else answers


def _decoys_of(questions: pd.DataFrame, case: Case, seed: int) -> pd.DataFrame:
    return make_decoys(questions, seed, has_mixed_options=case.task == "choice" and has_mixed_options(case))


def _has_enough(decoys: pd.DataFrame) -> bool:
    return bool((decoys["reason"] == "").sum() >= FEWEST_QUESTIONS)


def _is_case(name: str) -> bool:
    return name.removesuffix(SAMPLE_SUFFIX) in case_names()


def _texts(questions: pd.DataFrame) -> pd.Series:
    parts = zip(questions["context"], questions["question"], questions["options"], strict=True)
    return pd.Series(
        ["\n".join([context, text, *sorted(options)]) for context, text, options in parts], questions.index
    )


def unmasked(
    questions: pd.DataFrame, models: Sequence[Model], task: str, variants: Sequence[Variant] = (Variant(),)
) -> Decoding:
    """`questions` has the columns of questions.csv."""
    rows = questions[["question_id", "context", "question", "options", "gold"]].assign(
        mode="regular", rate=0, trial=1, hidden_share=0.0, masked_codes=[[]] * len(questions)
    )
    return Decoding(rows, _NO_MEANINGS, questions, models, task, variants)
