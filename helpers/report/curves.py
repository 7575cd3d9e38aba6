"""Accuracy tables as curves to draw."""

import re
from typing import Any

import pandas as pd
from matplotlib.figure import Figure

from helpers.analysis.published import METHODS_DIFFER, published_accuracy
from helpers.pages.style import GREY, Curve, Look, draw_curves, panel_height, panels
from helpers.report.results import Results

_DATE = re.compile(r"-\d{4}-\d\d-\d\d$")
PUBLISHED_NOTE = f"Faint lines are the published study's. Its method differs from ours: see {METHODS_DIFFER}."
_ROLE_NOTES = {"control": "Dash-dotted: the strongest of three rules that need no model.", "reference": PUBLISHED_NOTE}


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


def published_curves(case: str, mode: str) -> list[Curve]:
    points = published_accuracy(case)
    return [
        Curve(f"published {_DATE.sub('', model)}", rows.rate, rows.accuracy, look=Look(GREY), role="reference")
        for model, rows in points[points["mode"] == mode].sort_values("rate").groupby("model")
    ]


def interval_note(results: Results) -> str:
    """The level, method and n behind the bands."""
    questions = results.answers.question_id.nunique()
    if results.accuracy.low.isna().all():
        return f"No intervals: they need two independent questions at a point, and this run has {questions:,} in all."
    least, most = results.accuracy.questions.agg(["min", "max"])
    count = f"{most:,}" if least == most else f"{least:,} to {most:,}"
    shared = "scenario" if results.is_calculation else "shared passage"
    unit = "question" if results.clusters == questions else f"{shared} ({results.clusters:,} clusters)"
    return f"Bands are 95% Wilson intervals on {count} questions, clustered by {unit}."


def curve_figure(drawn: dict[str, list[Curve]], *, title: str, notes: list[str], **axis_settings: Any) -> Figure:
    """A panel for each mode in `drawn`. The caption explains whichever kinds of line appear."""
    roles = {curve.role for panel in drawn.values() for curve in panel}
    figure, axes = panels(
        [f"{mode} mode" for mode in drawn],
        title=title,
        caption=" ".join([*notes, *(note for role, note in _ROLE_NOTES.items() if role in roles)]),
        size=(5.0 if len(drawn) == 1 else 3.9, panel_height(max(map(len, drawn.values())))),
    )
    for ax, panel in zip(axes, drawn.values(), strict=True):
        draw_curves(ax, panel, **axis_settings)
    return figure


def results_figure(results: Results, drawn: dict[str, list[Curve]], heading: str = "", **axis_settings: Any) -> Figure:
    """`curve_figure` with one case's title, chance line and note on the intervals."""
    return curve_figure(
        drawn,
        title=results.marked(heading or results.title),
        notes=[interval_note(results)],
        ylabel=f"Correct (% of {'quantities' if results.is_calculation else 'answers'})",
        chance=results.chance,
        **axis_settings,
    )
