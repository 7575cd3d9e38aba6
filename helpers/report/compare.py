"""Several cases drawn together, and the contrast between their falls."""

from dataclasses import dataclass, replace
from itertools import combinations
from pathlib import Path

import pandas as pd
from matplotlib.figure import Figure

from helpers.analysis.accuracy import CURVE, in_mode_order
from helpers.analysis.intervals import Estimate, independent_difference
from helpers.analysis.warnings import at_chance
from helpers.core.errors import InputError
from helpers.pages.page import with_interval, write_page
from helpers.pages.section import Plot, Section, Table
from helpers.pages.style import Curve, Look, looks
from helpers.report import curves
from helpers.report.results import Results
from helpers.report.sections.recall import FALL_ALONE
from helpers.report.tables import readable_summary, summary_cells, terminal_text

_CONTRAST = ["case", "against_case", *CURVE, "rate", "change", "against_change", "difference", "se", "low", "high"]
_HOW_TO_READ = (
    f"{FALL_ALONE} Nor is a difference between two falls: memory survives masking, and sets differ. "
    "To test for memorisation, use `unmask audit`."
)


@dataclass(frozen=True)
class Comparison:
    title: str
    folder: Path
    curves: pd.DataFrame
    contrasts: pd.DataFrame
    warnings: list[str]

    def contrast_lines(self) -> list[str]:
        return [
            f"{row.model}, {row.mode} mode, from rate 0 to {row.rate:g}: {row.case} changes by {row.change * 100:+.1f} "
            f"points and {row.against_case} by {row.against_change * 100:+.1f}, a difference of "
            f"{with_interval(row.difference, row.low, row.high, signed=True)}."
            for row in self.contrasts.itertuples()
        ] or ["There is no contrast: it needs the same model and mode in two cases, at rate 0 and at another rate."]

    def summary(self) -> str:
        table = readable_summary(self.curves).to_string(index=False)
        paths = {"Plot": self.folder / "accuracy.png", "Report": self.folder / "report.html"}
        return terminal_text([self.title, table, "\n".join(self.contrast_lines()), _HOW_TO_READ], self.warnings, paths)


def compare_cases(folders: list[Path], target: Path) -> Comparison:
    """Write the joint plot, tables and page of the cases in `folders` to `target`."""
    if len({folder.name for folder in folders}) != len(folders) or len(folders) < 2:
        raise InputError("Name two or more different cases, such as: unmask compare rqa uqa")
    cases = {folder.name: Results(folder) for folder in folders}
    title = " against ".join(case.marked(name) for name, case in cases.items())
    summary = _stacked({name: case.summary.assign(status=case.status) for name, case in cases.items()})
    accuracy = _stacked({name: case.accuracy.assign(status=case.status) for name, case in cases.items()})
    warnings = [
        f"{name}: {warning}"
        for name, case in cases.items()
        for warning in (*at_chance(case.answers, case.accuracy).values(), *case.case.notes)
    ]
    comparison = Comparison(title, target, summary, _contrasts(cases), warnings)
    section = Section(
        title="Curves",
        findings=[*comparison.contrast_lines(), _HOW_TO_READ],
        warnings=warnings,
        text=[
            "The contrasts' 95% intervals treat the cases as independent, and are not corrected for their number. "
            "Each case's own report has all of its warnings."
        ],
        plots=[Plot("accuracy", _figure(cases, title), "Accuracy against rate, for each case", ("png", "pdf"))],
        tables=[Table(f"{title}, with 95% bootstrap intervals over clusters", readable_summary(summary))],
        files={"accuracy.csv": accuracy, "summary.csv": summary_cells(summary), "contrasts.csv": comparison.contrasts},
    )
    write_page(target / "report.html", title, [section])
    return comparison


def _stacked(tables: dict[str, pd.DataFrame]) -> pd.DataFrame:
    return pd.concat(tables, names=["case"]).reset_index("case").reset_index(drop=True)


def _contrasts(cases: dict[str, Results]) -> pd.DataFrame:
    """For each model and mode that two cases share, their changes from rate 0 to the highest rate in both."""
    changes = {name: case.comparisons[case.comparisons.kind == "rate"] for name, case in cases.items()}
    rows = []
    for first, second in combinations(cases, 2):
        shared = changes[first].merge(changes[second], on=[*CURVE, "rate"], suffixes=("", "_2"))
        status = "; ".join(f"{name}: {cases[name].status}" for name in (first, second) if cases[name].status)
        for row in shared.groupby(CURVE, sort=False).tail(1).itertuples():
            one = Estimate(row.difference, row.se, row.low, row.high)
            other = Estimate(row.difference_2, row.se_2, row.low_2, row.high_2)
            point = (first, second, row.model, row.mode, row.rate)
            rows.append((*point, one.value, other.value, *independent_difference(one, other), status))
    return pd.DataFrame(rows, columns=[*_CONTRAST, "status"])


def _figure(cases: dict[str, Results], title: str) -> Figure:
    one_model = len({model for case in cases.values() for model in case.models}) == 1
    labels = {
        (name, model): name if one_model else f"{name}: {model}"
        for name, case in cases.items()
        for model in case.models
    }
    look = looks(labels.values())
    drawn: dict[str, list[Curve]] = {}
    for mode in in_mode_order(mode for case in cases.values() for mode in case.modes):
        drawn[mode] = []
        for name, case in cases.items():
            for model, points in case.accuracy[case.accuracy["mode"] == mode].groupby("model", sort=False):
                drawn[mode].append(curves.result_curve(labels[name, model], points, look[labels[name, model]]))
            colour = look[labels[name, case.models[0]]].colour
            rules = curves.baseline_curves(case.rule_to_draw(mode))
            drawn[mode] += [replace(rule, label=f"{name}: {rule.label}", look=Look(colour)) for rule in rules]
    notes = [f"{name}: {curves.interval_note(case)}" for name, case in cases.items()]
    notes += [f"Model: {next(iter(labels))[1]}."] * one_model
    return curves.curve_figure(drawn, title=title, notes=notes, ylabel="Correct (%)", chance=_chance_levels(cases))


def _chance_levels(cases: dict[str, Results]) -> dict[str, float]:
    names: dict[float, list[str]] = {}
    for name, case in cases.items():
        if case.chance:
            names.setdefault(round(case.chance, 2), []).append(name)
    return {
        "chance" if len(sharing) == len(cases) else f"chance on {', '.join(sharing)}": level
        for level, sharing in names.items()
    }
