"""The paired comparisons, which comparisons.csv holds in full."""

from collections.abc import Iterator

import pandas as pd

from helpers.pages.section import Section, Table
from helpers.report.results import Results
from helpers.report.tables import change_text

ORDER = 30
_KINDS = {
    "model": "Model against model",
    "mode": "Mode against mode",
    "rate": "Each rate against rate 0",
    "baseline": "Model against the strongest baseline",
}
_MOST_ROWS = 400


def build(results: Results) -> Section:
    tests = results.comparisons
    text = (
        "Each difference is taken question by question, on the masks that both sides share. Its 95% interval stands "
        "alone. A difference is called clear only if it survives Holm's correction for all the tests of its kind."
    )
    tables = [table for kind in _KINDS for table in _tables(kind, tests[tests.kind == kind])]
    return Section(
        title="Paired comparisons",
        findings=list(_model_findings(tests[tests.kind == "model"])),
        warnings=[
            f"{note}, so their difference is not that of the models alone." for note in tests.note.unique() if note
        ],
        text=[text] if tables else [],
        tables=tables,
        files={"comparisons.csv": tests},
    )


def _tables(kind: str, tests: pd.DataFrame) -> Iterator[Table]:
    if tests.empty:
        return
    shown = tests.head(_MOST_ROWS)
    against = {"rate": "rate 0", "mode": shown.against_mode}.get(kind, shown.against_model)
    rows = {
        "Model": shown.model,
        "Mode": shown["mode"],
        "Rate": shown.rate,
        "Against": against,
        "Questions": shown.questions,
        "Difference, points": [change_text(test) for test in shown.itertuples()],
        "Corrected p": shown.p_holm.map(lambda p: "<0.001" if p < 0.001 else f"{p:.3f}", na_action="ignore"),
        "Clear": shown.significant.map({True: "yes", False: "no"}),
    }
    notes = {"Note": shown.note} if (shown.note != "").any() else {}
    caption = f"{_KINDS[kind]}: {tests.significant.sum():,} of {len(tests):,} differences are clear"
    caption += f" (the first {_MOST_ROWS} are shown, and comparisons.csv has all)" * (len(tests) > _MOST_ROWS)
    yield Table(caption, pd.DataFrame(rows | notes), folded=len(tests) > 6)


def _model_findings(tests: pd.DataFrame) -> Iterator[str]:
    tested = tests[tests.p.notna()]
    for (model, against), pair in tested.groupby(["model", "against_model"], sort=False):
        ahead, behind = ((pair.significant & (sign * pair.difference > 0)).sum() for sign in (1, -1))
        if ahead < behind:
            model, against, ahead, behind = against, model, behind, ahead
        if ahead:
            yield (
                f"{model} is clearly ahead of {against} at {ahead} of the {len(pair)} points that they share, "
                f"and clearly behind at {behind or 'none'}."
            )
        else:
            yield f"{model} and {against} can't be told apart at any of the {len(pair)} points that they share."
