"""Each curve in one line, and each model's main finding."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from helpers.analysis.accuracy import CLOSED_BOOK
from helpers.pages.page import with_interval
from helpers.pages.section import Section, Table
from helpers.report.results import Results
from helpers.report.tables import change_text, half_rate_text, readable_summary, summary_cells

ORDER = 20


def build(results: Results) -> Section:
    lead = "accuracy" if results.chance is None else "lead over chance"
    text = (
        "The area under a curve is its mean accuracy over the rates that were run. “Kept” is the share of the unmasked "
        f"{lead} that remains at rate 100, and the last figure is the rate at which half of it is gone."
    )
    return Section(
        title="Each curve in one line",
        findings=[*_main_curves(results), *_baseline(results)],
        text=[text],
        tables=[Table("In brackets are 95% bootstrap intervals over clusters", readable_summary(results.summary))],
        files={"summary.csv": summary_cells(results.summary)},
    )


def _main_curves(results: Results) -> Iterator[str]:
    changes = results.comparisons[results.comparisons.kind == "rate"]
    for line in results.summary.drop_duplicates("model").itertuples():
        points = _of_curve(results.accuracy, line.model, line.mode).dropna(subset="accuracy")
        first, last = points.iloc[0], points.iloc[-1]
        finding = f"{line.model} scores {first.accuracy:.0%} at rate {first.rate:g}"
        finding += f" and {last.accuracy:.0%} at rate {last.rate:g}" * (len(points) > 1) + f" in {line.mode} mode"
        change = _of_curve(changes, line.model, line.mode)
        finding += "".join(
            f", a change of {change_text(test, ' points')}" for test in change[change.rate == last.rate].itertuples()
        )
        lead = "unmasked accuracy" if results.chance is None else "lead over chance"
        if pd.notna(line.kept):
            finding += f". Of its {lead} it keeps {with_interval(line.kept, line.kept_low, line.kept_high, unit='%')}"
            finding += f", and half is gone by rate {half_rate_text(line)}" if np.isfinite(line.half_rate) else ""
        yield f"{finding}."


def _baseline(results: Results) -> Iterator[str]:
    mode = results.modes[0]
    if mode != CLOSED_BOOK and len(points := results.strongest_rule(mode)):
        ends = points.iloc[np.unique([0, len(points) - 1])]
        scores = " and ".join(f"{point.accuracy:.0%} at rate {point.rate:g}" for point in ends.itertuples())
        yield f"The strongest rule that needs no model, {points.model.iloc[0]}, scores {scores} in {mode} mode."


def _of_curve(table: pd.DataFrame, model: str, mode: str) -> pd.DataFrame:
    return table[(table.model == model) & (table["mode"] == mode)]
