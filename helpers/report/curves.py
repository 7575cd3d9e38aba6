"""Accuracy tables as curves to draw."""

import re

import pandas as pd

from helpers.analysis.published import METHODS_DIFFER, published_accuracy
from helpers.report.results import Results
from helpers.report.style import GREY, Curve, Look

PUBLISHED_NOTE = f"Faint lines are the published study's. Its method differs from ours: see {METHODS_DIFFER}."


def result_curve(label: str, points: pd.DataFrame, look: Look, x: str = "rate") -> Curve:
    return Curve(label, points[x], points.accuracy, points.low, points.high, look)


def model_curves(results: Results, points: pd.DataFrame, x: str = "rate") -> list[Curve]:
    """A curve for each model in `points`, which are rows of one mode from an accuracy table."""
    return [result_curve(model, rows, results.looks[model], x) for model, rows in points.groupby("model", sort=False)]


def baseline_curves(points: pd.DataFrame, x: str = "rate") -> list[Curve]:
    return [
        Curve(model, rows[x], rows.accuracy, look=Look("#222222"), role="control")
        for model, rows in points.groupby("model", sort=False)
    ]


def strongest_baseline(results: Results, mode: str) -> pd.DataFrame:
    """The points of this mode's strongest rule: none if there is no such rule, or if it was run as a model."""
    if results.baselines is None:
        return results.accuracy.iloc[:0]
    rules, run = results.baselines, results.accuracy.model[results.accuracy["mode"] == mode]
    return rules[rules.strongest & (rules["mode"] == mode) & ~rules.model.isin(run)]


def published_curves(case: str, mode: str) -> list[Curve]:
    points = published_accuracy(case)
    return [
        Curve(f"published {_undated(model)}", rows.rate, rows.accuracy, look=Look(GREY), role="reference")
        for model, rows in points[points["mode"] == mode].sort_values("rate").groupby("model")
    ]


def interval_note(results: Results) -> str:
    """The level, method and n behind the bands."""
    questions = results.answers.question_id.nunique()
    if results.accuracy.low.isna().all():
        return f"No intervals: they need two independent questions at a point, and this run has {questions:,} in all."
    least, most = results.accuracy.questions.agg(["min", "max"])
    count = f"{most:,}" if least == most else f"{least:,} to {most:,}"
    unit = "question" if results.clusters == questions else f"shared passage ({results.clusters:,} clusters)"
    return f"Bands are 95% Wilson intervals on {count} questions, clustered by {unit}."


def accuracy_label(results: Results) -> str:
    return f"Correct (% of {'quantities' if results.is_calculation else 'answers'})"


def _undated(model: str) -> str:
    return re.sub(r"-\d{4}-\d\d-\d\d$", "", model)
