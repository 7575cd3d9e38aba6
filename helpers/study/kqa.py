"""Scoring one result file, or one model. notebooks/kqa.ipynb runs these stages in turn."""

import re
from collections import Counter
from dataclasses import replace
from pathlib import Path
from typing import Any

from helpers.core.errors import DownloadError, InputError, require
from helpers.core.files import file_sha256, fingerprint, write_json
from helpers.core.record import update_record
from helpers.core.workbench import resource, shown_path, user_path
from helpers.datasets import kqa
from helpers.datasets.downloads import fetch
from helpers.datasets.kqa_results import Result, read_results
from helpers.judges.kqa.answering import plain_requests, read_answer
from helpers.judges.kqa.choosing import judge_spec
from helpers.judges.kqa.embedded import EMBEDDED
from helpers.judges.kqa.findings import Findings
from helpers.judges.kqa.scores import score, with_questions
from helpers.study.folder import locked
from helpers.study.kqa_session import Session, make_room

RESULT_FILE = "results.json"
Results = dict[str, Result]


class Scoring:
    """Creating one reads every file and checks every setting, and asks no model."""

    def __init__(
        self,
        *,
        result_file: str | None = None,
        compare: str | None = None,
        model: str | None = None,
        judge: str | None = None,
        on_openai: bool = False,
        version: str | None = None,
        gold: str | None = None,
        questions: int | str | None = None,
        all_questions: bool = False,
        sample: bool = False,
        **settings: Any,
    ) -> None:
        switches = {"on_openai": on_openai, "all_questions": all_questions, "sample": sample}
        _check_flags(result_file, model, gold, questions, switches)
        self.session = Session(questions="all" if questions is None else questions, **settings)
        self.is_sample = sample or (not (result_file or compare or model or gold) and _is_offline())
        self._files = _find_files(result_file, compare, gold, self.is_sample, has_model=bool(model))
        listed = kqa.read_gold(self._files["gold"])
        self._known = {question.key for question in listed}
        wanted = self.session.settings.questions
        self.gold = kqa.scorable(listed, self._files["gold"])[: None if wanted == "all" else int(wanted)]
        self._given = {name: self._read(path) for name, path in self._files.items() if name != "gold"}
        self.asked = self._to_ask(listed, is_kqa=not (gold or sample)) if all_questions else self.gold
        self.model = self.session.writer(str(model)) if model else None
        self.judge = self.session.judge(judge_spec(judge, on_openai), is_alone=not model)
        self.folder = self.session.outputs / "kqa" / self._version(version, questions)
        self._rows: list[dict[str, str]] = []

    def price(self) -> str:
        """`--dry-run`. Answers that are not written yet are priced as the gold set's own."""
        work = [(self.model, request) for request in plain_requests(self.asked, self.model)] if self.model else []
        answer_sets = [_texts(results) for results in self._given.values()]
        if self.model:
            answer_sets.append({question.key: question.reference or question.text for question in self.gold})
        work += [each for answers in answer_sets for each in self.judge.work(with_questions(self.gold, answers))]
        note = "\nThe judge is priced on the gold set's own answers; longer ones cost more." if self.model else ""
        return f"{self.session.estimate(work)}{note}\nThis was a dry run: no model was asked."

    def answers(self) -> Results:
        """The result file's answers, or the model's, which are saved as one before any is judged."""
        self.session.check()
        if not self.model:
            return self._given["result_file"]
        with locked(self.folder):
            replies = self.session.engine.ask(self.model, plain_requests(self.asked, self.model), label="Answering")
            self.session.engine.require_complete(replies)
            self._rows = [
                {"Question": question.text, "result": text, "outcome": outcome}
                for question, (outcome, text) in zip(self.asked, map(read_answer, replies), strict=True)
            ]
            results = {
                question.key: Result(question.text, row["result"])
                for question, row in zip(self.asked, self._rows, strict=True)
            }
            self._make_room(results)
        print(f"Wrote {shown_path(self.folder / RESULT_FILE)} ({len(self._rows):,} questions)")
        return results

    def score(self, results: Results) -> Findings:
        names = self._names()
        with locked(self.folder):
            findings = self._findings(names[0], results)
            other = self._findings(names[1], self._given["compare"]) if "compare" in self._given else None
        outcomes = Counter(row["outcome"] for row in self._rows if row["outcome"] != "answered")
        notes = [
            f"{count:,} of {len(self._rows):,} replies were "
            + ("cut, and are judged as far as they go." if outcome == "truncated" else f"no answer ({outcome}).")
            for outcome, count in outcomes.items()
        ]
        return replace(findings, other=other, notes=notes, unknown=[] if self.model else findings.unknown)

    def save(self, results: Results, findings: Findings) -> None:
        """Write the files and print the scores; then fail if any verdict has no reply."""
        with locked(self.folder):
            self._make_room(results)
            page = findings.write(self.folder)
            update_record(
                self.folder,
                data={
                    name: {"path": shown_path(path), "sha256": file_sha256(path)} for name, path in self._files.items()
                },
                judge={"name": findings.judge, "method": self.judge.judge.method()},
                models=self.session.models(),
            )
        print(f"\n{findings.summary()}\n\nEach answer, with what it missed or contradicted: {shown_path(page)}")
        self.session.require_judged(*(each.scores.verdicts for each in (findings, findings.other) if each))

    def _findings(self, name: str, results: Results) -> Findings:
        scores = score(name, self.gold, _texts(results), self.judge.judge, self.session.engine)
        unknown = [result.question for key, result in results.items() if key not in self._known]
        return Findings(scores, self.judge.judge.name, self.judge.standing, unknown, is_sample=self.is_sample)

    def _make_room(self, results: Results) -> None:
        answer_sets = [_texts(results), _texts(self._given.get("compare", {}))]
        key = fingerprint([(each.text, each.statements) for each in self.gold], answer_sets, self.judge.key)
        inputs = [
            self.folder / path.relative_to(self.folder).parts[0]
            for path in self._files.values()
            if path.is_relative_to(self.folder)
        ]
        make_room(self.folder, key, (RESULT_FILE, "reasoning.csv"), inputs)
        if self._rows:
            write_json(self.folder / RESULT_FILE, self._rows)

    def _read(self, path: Path) -> Results:
        results = read_results(path)
        if not any(question.key in results and results[question.key].answer for question in self.gold):
            first = next((result.question for result in results.values()), "")
            raise InputError(
                f"{path} answers none of the {len(self.gold):,} questions to be scored. Its first question is "
                f"{first[:80]!r}, and theirs is {self.gold[0].text[:80]!r}. For your own questions, add --gold FILE."
            )
        return results

    def _to_ask(self, listed: list[kqa.Question], *, is_kqa: bool) -> list[kqa.Question]:
        """Every row. Repeats share one spelling, or they could get different answers, which no result file may have."""
        rows = kqa.read_gold(fetch(kqa.ALL_QUESTIONS)) if is_kqa else listed
        first = {question.key: question for question in reversed([*self.gold, *rows])}
        return [first[question.key] for question in rows]

    def _names(self) -> list[str]:
        paths = [path for name, path in self._files.items() if name != "gold"]
        is_clear = len({path.name for path in paths}) == len(paths)
        names = [path.name if is_clear else shown_path(path) for path in paths]
        return [self.model.spec, *names] if self.model else names

    def _version(self, given: str | None, questions: int | str | None) -> str:
        """The name of the folder. Unless given, it tells one run from the next."""
        if given is None:
            judge = self.judge.judge.name
            parts = [self.model.spec if self.model else self._files["result_file"].stem]
            parts += [f"first-{len(self.gold)}"] * (questions not in (None, "all")) + [f"by-{judge}"] * (
                judge != EMBEDDED
            )
            given = re.sub(r"[^\w.+]+", "-", "-".join(parts)).strip("-.+")[:120] or "results"
        if not re.fullmatch(r"\w[\w.+-]{0,199}", name := str(given)):
            raise InputError(f"{given!r} can't name a version: use letters, digits, '-', '_' and '.'.")
        return f"{name}-sample" if self.is_sample else name


def _check_flags(result_file: Any, model: Any, gold: Any, questions: Any, switches: dict[str, Any]) -> None:
    require(bool, **switches)
    if result_file and model:
        raise InputError(
            "--result_file and --model each give the answers. To set one against the other, use --compare."
        )
    if gold and not (result_file or model):
        raise InputError("--gold needs answers to score. Add --result_file FILE or --model SPEC.")
    if gold and switches["sample"]:
        raise InputError("--gold and --sample each give the questions. Leave out one of them.")
    if switches["all_questions"] and (not model or questions is not None):
        raise InputError("--all-questions has --model answer every question. It needs --model, and no --questions.")


def _is_offline() -> bool:
    try:
        fetch(kqa.GOLD), fetch(kqa.EXAMPLE_RESULTS)
    except DownloadError as error:
        print(f"{error}\n\nScoring the bundled, model-written sample instead. It is NOT K-QA.\n")
        return True
    return False


def _find_files(result_file: Any, compare: Any, gold: Any, is_sample: bool, *, has_model: bool) -> dict[str, Path]:
    files = {"gold": user_path(str(gold)) if gold else resource(kqa.SAMPLE_GOLD) if is_sample else fetch(kqa.GOLD)}
    if result_file:
        files["result_file"] = user_path(str(result_file))
    elif not has_model:
        files["result_file"] = resource(kqa.SAMPLE_RESULTS) if is_sample else fetch(kqa.EXAMPLE_RESULTS)
    return files | ({"compare": user_path(str(compare))} if compare else {})


def _texts(results: Results) -> dict[str, str]:
    return {key: result.answer for key, result in results.items()}
