"""Paired comparisons between curve points, on the masks that both share."""

from collections.abc import Iterator, Mapping
from itertools import combinations
from typing import NamedTuple

import numpy as np
import pandas as pd

from helpers.analysis.accuracy import POINT, cluster_numbers, in_mode_order, scores
from helpers.analysis.baselines import PREFIX
from helpers.analysis.intervals import LEVEL, Difference, holm, paired_difference

_AGAINST = [f"against_{name}" for name in POINT]
_COLUMNS = ["kind", *POINT, *_AGAINST, "questions", "accuracy", "against_accuracy", "difference", "se", "low", "high"]
_HOW = {"generating": "generates its answer", "scoring": "scores the options"}


class Point(NamedTuple):
    model: str
    mode: str
    rate: float


class _Scores:
    """Each point's scores, lined up by question, trial and quantity."""

    def __init__(self, answers: pd.DataFrame) -> None:
        keys = [name for name in ("question_id", "trial", "quantity") if name in answers]
        slots = answers.groupby(keys, dropna=False).ngroup().to_numpy()
        first_rows = np.unique(slots, return_index=True)[1]
        self.questions = pd.factorize(answers.question_id.iloc[first_rows])[0]
        self.clusters = np.empty(self.questions.max() + 1, dtype=int)
        self.clusters[self.questions] = cluster_numbers(answers)[first_rows]
        marks = scores(answers).to_numpy()
        self.points: dict[Point, np.ndarray] = {}
        for point, rows in answers.groupby(POINT, sort=False).indices.items():
            self.points[Point(*point)] = lined_up = np.full(len(first_rows), np.nan, dtype=np.float32)
            lined_up[slots[rows]] = marks[rows]

    def compare(self, point: Point, against: Point) -> tuple[int, float, float, Difference] | None:
        shared = ~np.isnan(self.points[point] + self.points[against])
        if not shared.any():
            return None
        questions, index, counts = np.unique(self.questions[shared], return_inverse=True, return_counts=True)
        first, second = (np.bincount(index, self.points[side][shared]) / counts for side in (point, against))
        return len(questions), first.mean(), second.mean(), paired_difference(first, second, self.clusters[questions])


def comparison_table(
    answers: pd.DataFrame, answers_by: Mapping[str, str] | None = None, baselines: pd.DataFrame | None = None
) -> pd.DataFrame:
    """Model against model, mode against mode, each rate against rate 0, and each model against `baselines`.

    `baselines` holds one rule's answers for each mode. `p_holm` corrects for all the tests of the same `kind`.
    """
    table = _compare(answers, list(_pairs(_points(answers))))
    if baselines is not None:
        table = pd.concat([table, _against_baselines(answers, baselines)], ignore_index=True)
    table["p_holm"] = table.groupby("kind").p.transform(holm).astype(float)
    table["significant"] = table.p_holm < 1 - LEVEL
    how = answers_by or {}
    table["note"] = [unlike_answering(*pair, how) for pair in zip(table.model, table.against_model, strict=True)]
    return table


def unlike_answering(first: str, second: str, answers_by: Mapping[str, str]) -> str:
    """A caveat if one model generates its answer and the other scores the options, or else ""."""
    if {answers_by.get(first), answers_by.get(second)} != set(_HOW):
        return ""
    return f"{first} {_HOW[answers_by[first]]} and {second} {_HOW[answers_by[second]]}"


def _points(answers: pd.DataFrame) -> list[Point]:
    models, modes = list(answers.model.unique()), in_mode_order(answers["mode"].unique())
    points = map(Point._make, answers[POINT].drop_duplicates().itertuples(index=False))
    return sorted(points, key=lambda point: (models.index(point.model), modes.index(point.mode), point.rate))


def _pairs(points: list[Point]) -> Iterator[tuple[str, Point, Point]]:
    for kind in POINT:
        alike: dict[tuple, list[Point]] = {}
        for point in points:
            alike.setdefault(tuple(getattr(point, name) for name in POINT if name != kind), []).append(point)
        for group in alike.values():
            for against, point in combinations(group, 2):
                if kind != "rate" or against.rate == 0:
                    yield kind, point, against


def _against_baselines(answers: pd.DataFrame, baselines: pd.DataFrame) -> pd.DataFrame:
    rules = baselines.groupby("mode").model.first()
    pairs = [
        ("baseline", point, point._replace(model=rules[point.mode]))
        for point in _points(answers)
        if point.mode in rules and not point.model.startswith(PREFIX)
    ]
    models = answers.filter(baselines.columns).assign(cluster=cluster_numbers(answers))
    models = models[~models.model.str.startswith(PREFIX)]
    return _compare(pd.concat([models, baselines.drop(columns="cluster")], ignore_index=True), pairs)


def _compare(answers: pd.DataFrame, pairs: list[tuple[str, Point, Point]]) -> pd.DataFrame:
    lined_up = _Scores(answers)
    rows = [
        (kind, *point, *against, *result[:3], *result[3])
        for kind, point, against in pairs
        if against in lined_up.points and (result := lined_up.compare(point, against))
    ]
    numbers = dict.fromkeys([*_COLUMNS[-6:], "rate", "against_rate", "p"], float)
    return pd.DataFrame(rows, columns=[*_COLUMNS, "p"]).astype({**numbers, "questions": int})
