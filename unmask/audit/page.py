"""What an audit leaves: its page, its tables, and a few sentences for each model."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict
from math import isnan
from pathlib import Path
from typing import NamedTuple

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from unmask.audit import matched_set, old_answers, seen_text, twin_gap
from unmask.audit.auditing import Audit
from unmask.audit.evidence import evidence_table
from unmask.audit.verdicts import (
    CANNOT_TELL,
    INCOMPLETE,
    LEVEL,
    MEMORISED,
    NO_EVIDENCE,
    OVERALL,
    POWER,
    SEEN,
    Finding,
    verdict_table,
)
from unmask.core.advice import say
from unmask.core.errors import IncompleteError
from unmask.core.record import write_record
from unmask.core.workbench import shown_path
from unmask.pages.page import render, with_interval, write_page
from unmask.pages.section import Plot, Section, Table
from unmask.pages.style import GREY, PALETTE, panels
from unmask.runs.folder import all_but, replacing

NOT_CLEAN = (
    "“No evidence” is not “clean”. A model that met the questions once, in other words, or before further training "
    "may pass these tests."
)
PAGE = "report.html"
_TEMPLATES = Path(__file__).parent / "templates"
_RESULTS = ("verdicts.csv", "evidence.csv")
_COLOURS = {MEMORISED: PALETTE[1], SEEN: PALETTE[1], NO_EVIDENCE: PALETTE[0], CANNOT_TELL: GREY}
_EXAMPLES_SHOWN = 5  # for each model and test; evidence.csv has them all


class _Words(NamedTuple):
    would_find: str  # takes the `detectable` effect, in per cent
    unit: str  # of the deciding numbers
    method: str
    scored_on: tuple[str, ...] = ()
    least_axis: int = 20  # so that a small number gets a short bar


_TESTS = {
    old_answers.TEST: _Words(
        "old answers to {:.0f}% of the twins",
        "Replies to twins",
        "Old answers: each problem is asked again as a twin, which has other numbers. A model that works the twin out "
        "has no more reason to give the old answer than a decoy's, which is the answer to a third version that it "
        "never sees. Those two counts decide. At stake is the part of its score on the originals that it could not "
        "have worked out, going by the twins to which it did not give the old answer.",
        ("Originals", "Twins"),
    ),
    twin_gap.TEST: _Words(
        "a gap of {:.0f} points",
        "Points lost on twins",
        "Twin gap: each problem is set against those of its twins that are no harder. They have numbers with no more "
        "digits to work through, or only other names and wording. The paired gap decides, less an allowance of "
        f"{twin_gap.FAULTY_TWINS:.0%} of the score for faulty twins, and what guessing would earn. At "
        "least that gap is at stake: a model may remember a reworded problem too.",
        ("Originals", "Twins that are no harder"),
    ),
    matched_set.TEST: _Words(
        "memory that adds {:.0f} points",
        "Points ahead, on equally easy questions",
        "Matched set: both sets are masked alike. A regression compares the model on equally easy questions of the "
        "two, going by the reference models, the baselines and the form of the texts. Its lead at rate 0, or over all "
        "the rates, decides. At stake is the lead at rate 0. A difference between the sets that only this model feels "
        "looks like memory.",
        ("Audited set", "Reference set"),
    ),
    seen_text.TEST: _Words(
        "a model that knows the text of {:.0f}% of the items",
        "Nearer to the published text than the decoy (%)",
        "Seen-text: each item has a decoy, with its wrong options in another order, or with other numbers as large, "
        "round and common as its own. A model that gives a text's probability weighs the two. Any other model goes on "
        "from just before each detail that differs. The count of items on which it comes nearer to each decides, "
        "against a fixed allowance. Where the model and a reference model both weigh, the reference set takes the "
        "allowance's place: the model must prefer the published text more often on the audited set, and clearly more "
        "so than the reference models do. "
        "Having seen a text is not the same as gaining from it, so no points are at stake.",
        least_axis=100,
    ),
}


def save_audit(
    audit: Audit,
    judged: Sequence[Finding],
    examples: pd.DataFrame,
    twins: pd.DataFrame | None,
    decoys: pd.DataFrame | None,
) -> None:
    """Write the files and print the verdicts; then fail if any request has no reply."""
    run = audit.run
    missing = audit.missing_answers()
    title = f"Is the score on {audit.case.name} memorised?"
    record = {"case": asdict(audit.case), **audit.origin, "status": ""}
    if len(missing):
        title += f" [{INCOMPLETE}]"
        record["status"] = INCOMPLETE
    evidence = evidence_table(examples, judged)
    files = {"verdicts.csv": verdict_table(judged), "evidence.csv": evidence}
    if audit.replies:
        files["replies.csv"] = audit.all_replies()
    if len(audit.continuations):
        files["continuations.csv"] = audit.continuations
    if audit.replies or len(audit.continuations):
        record |= run.record()
    summaries = [summarise(findings) for findings in _by_model(judged)]
    if any(finding.verdict == NO_EVIDENCE for finding in judged):
        summaries.append(NOT_CLEAN)
    sections = [
        *(Section(title="", findings=[summary]) for summary in summaries),  # One each, so that none is folded.
        _tests_section(judged, files),
        _evidence_section(evidence),
        _questions_section(audit, twins, decoys),
    ]
    inputs = filter(None, [audit.settings.path("data"), audit.settings.path("reference")])
    with replacing(run.folder, _RESULTS, *all_but(run.folder, "notebooks", "steps", *inputs)) as drafts:
        write_page(drafts / PAGE, title, sections, opening=_opening(judged, examples, title))
        write_record(drafts, record)
    say("\n" + "\n\n".join([*summaries, f"Report: {shown_path(run.folder / PAGE)}"]))
    if len(missing):
        cause = run.engine.stopped or missing["reason"].mode().iloc[0]
        raise IncompleteError(f"The audit is incomplete (answers missing: {len(missing):,}). {cause}")


def summarise(findings: Sequence[Finding]) -> str:
    """One model's verdict and then each of its tests, with the numbers that decide first."""
    overall, *tests = findings
    sentences = [f"{overall.model}: {overall.verdict}."]
    for test in sorted(tests, key=lambda test: test.verdict != overall.verdict):
        sentences.append(test.measured)
        if overall.verdict != MEMORISED:
            sentences.append(test.needed)
        if test.verdict == SEEN:
            sentences.append("So it has seen the text. That does not say how much of its score it owes to that.")
        elif test.verdict == overall.verdict == MEMORISED and test.effect == overall.effect:
            sentences.append(_describe_stake(test))
        elif test.verdict == overall.verdict == NO_EVIDENCE:
            would_find = _TESTS[test.test].would_find.format(100 * test.detectable)
            sentences.append(f"This run would have found {would_find}.")
    return " ".join(filter(None, dict.fromkeys(sentences)))


def _describe_stake(test: Finding) -> str:
    if test.low <= 0:
        return f"Up to {100 * test.high:.1f} points of its score are at stake, but it might have earned them anyway."
    stake = with_interval(test.effect, test.low, test.high)
    if test.test == twin_gap.TEST:
        return f"It loses {stake} points on twins that are no harder, so at least that much of its score is at stake."
    return f"Of its score, an estimated {stake} points could not have been earned without memory."


def draw_tests(judged: Sequence[Finding], title: str) -> Figure | None:
    """A row for each model and test that got as far as its deciding numbers: those, and the two scores."""
    tests = [finding for finding in judged if finding.test != OVERALL and finding.deciding]
    if not tests:
        return None
    titles = [text for test in tests for text in (test.model, f"{test.test.capitalize()}: {test.verdict}")]
    figure, axes = panels(titles, title=title, size=(3.6, 1.0), label_room=0.1)
    for test, left, right in zip(tests, axes[::2], axes[1::2], strict=True):
        colour = _COLOURS[test.verdict]
        words = _TESTS[test.test]
        if words.scored_on:
            scores = dict(zip(words.scored_on, (100 * test.score, 100 * test.control_score), strict=True))
            _draw_bars(left, scores, colour)
            left.set(xlabel="Correct (% of questions, unmasked)", xlim=(0, 100))
        else:
            left.set_axis_off()
        _draw_bars(right, test.deciding, colour)
        right.set_xlabel(words.unit)
        right.set_xlim(min(0, *test.deciding.values()), max(words.least_axis, *test.deciding.values()))
        right.locator_params(axis="x", integer=True)
    return figure


def _draw_bars(ax: Axes, values: Mapping[str, float], colour: str) -> None:
    ax.barh(range(len(values)), list(values.values()), height=0.35, color=colour)
    for place, (name, value) in enumerate(values.items()):
        ax.text(0.01, place - 0.27, f"{name}: {round(value, 1):zg}", size=9, transform=ax.get_yaxis_transform())
    ax.set(yticks=[], ylim=(len(values) - 0.6, -0.7))


def _by_model(judged: Sequence[Finding]) -> list[list[Finding]]:
    models = dict.fromkeys(finding.model for finding in judged)
    return [[finding for finding in judged if finding.model == model] for model in models]


def _opening(judged: Sequence[Finding], examples: pd.DataFrame, title: str) -> Section:
    """For each model: its verdict, the numbers behind it, and one question with its reply."""
    models = []
    for overall, *tests in _by_model(judged):
        deciding = min(tests, key=lambda test: (test.verdict != overall.verdict, not test.measured))
        own = examples[(examples["model"] == overall.model) & (examples["test"] == deciding.test)]
        models.append((overall, tests, list(own.head(1).itertuples()) if deciding.measured else []))
    figure = draw_tests(judged, title)
    plot = Plot("stake", figure, "Each model's two scores, and the numbers that decide, as in the text", ("png",))
    return Section(title="", html=render(_TEMPLATES / "opening.html", models=models), plots=[plot] if figure else [])


def _tests_section(judged: Sequence[Finding], files: dict[str, pd.DataFrame]) -> Section:
    tests = [finding for finding in judged if finding.test != OVERALL]
    rows = [
        {
            "Model": test.model,
            "Test": test.test,
            "Questions": test.questions,
            "Score": with_interval(test.score, unit="%"),
            "On twins or reference set": with_interval(test.control_score, unit="%"),
            "Points at stake": with_interval(test.effect, test.low, test.high),
            "p": _shown_p(test.p),
            "Verdict": test.verdict,
        }
        for test in tests
    ]
    errors = (
        f"In a score, a reply that can't be read counts as wrong. A model's tests of its score share a "
        f"false-alarm level of {LEVEL:.0%}, by Holm's correction, and seen-text has {LEVEL:.0%} of its own. "
        f"“Would have found” means in {POWER:.0%} of runs. docs/audit-results.md gives the "
        "errors measured on planted models."
    )
    methods = dict.fromkeys(_TESTS[test.test].method for test in tests)
    table = Table("Each test, with 95% intervals", pd.DataFrame(rows))
    return Section(title="The tests", text=[*methods, errors], tables=[table], files=files)


def _shown_p(p: float) -> str | None:
    if isnan(p):
        return None
    return "<0.001" if p < 0.001 else f"{p:.3f}"


def _evidence_section(evidence: pd.DataFrame) -> Section:
    title = "The questions that show it"
    if evidence.empty:
        return Section(title=title)
    groups = evidence.groupby(["model", "test"], sort=False)
    return Section(
        title=title,
        text=[
            "Any one of these may be chance: the verdict rests on all the questions. evidence.csv has the whole list."
        ],
        html=render(_TEMPLATES / "evidence.html", groups=groups, shown=_EXAMPLES_SHOWN),
    )


def _questions_section(audit: Audit, twins: pd.DataFrame | None, decoys: pd.DataFrame | None) -> Section:
    text, tables, files = list(audit.case.notes), [], {}
    if audit.case.is_sample:
        text.append("These questions are a bundled, model-written sample.")
    if "reference" in audit.origin:
        reference = audit.origin["reference"]
        shared = reference["shared_and_left_out"]
        left_out = f" ({shared:,} more are among the audited ones)" if shared else ""
        text.append(
            f"The reference set is {audit.settings.reference}, with {reference['questions']['used'] - shared:,} "
            f"questions{left_out}. The reference models are: {', '.join(audit.reference_models) or 'none'}."
        )
    if audit.takes_matched_set:
        text.append(f"The rates are {', '.join(f'{rate:g}' for rate in audit.settings.rates)}.")
    if audit.replies:
        text.append(f"The prompt is `{audit.settings.prompts[0]}`, with {audit.settings.shots[0]} worked examples.")
    for table, file, made, name in ((twins, "twins.csv", "problems", "twin"), (decoys, "decoys.csv", "items", "decoy")):
        if table is None:
            continue
        files[file] = table.drop(columns="details", errors="ignore")
        audited = table[table["question_id"].isin(audit.questions["question_id"])]
        having = audited.loc[audited["reason"] == "", "question_id"].nunique()
        text.append(
            f"{having:,} of {len(audit.questions):,} {made} have a {name}, and only they are asked for its tests."
        )
        reasons = audited[audited["reason"] != ""].value_counts(["kind", "reason"])
        if len(reasons):
            counts = reasons.rename_axis(["Changing", "Reason"]).reset_index(name=made.capitalize())
            tables.append(Table(f"Why there is no {name}", counts, folded=True))
    return Section(title="What was asked", text=text, tables=tables, files=files)
