"""What became of the requests at each rate."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from helpers.pages.section import Plot, Section, Table
from helpers.pages.style import RATE_LABEL, label_rates, panels
from helpers.report.results import Results

ORDER = 60
_COLOURS = {
    "right": "#0072B2",
    "wrong": "#C9D3DB",
    "unparsed": "#E69F00",
    "refused": "#CC79A7",
    "truncated": "#F0E442",
    "too_long": "#009E73",
    "filtered": "#56B4E9",
    "failed": "#000000",
}


def build(results: Results) -> Section:
    answers = results.answers
    counts = answers.groupby([answers.model, answers.rate, results.verdicts]).size().unstack(fill_value=0)
    counts = counts.filter(list(_COLOURS)).loc[results.models].rename_axis(columns=None)
    unit = "quantities" if results.is_calculation else "requests"
    caption = "Unparsed, refused and truncated replies count as not right. The other outcomes are left out of accuracy."
    figure, axes = panels(
        results.models,
        title=results.marked("Outcomes by rate" + ", all modes together" * (len(results.modes) > 1)),
        caption=caption if len(counts.columns.difference(["right", "wrong"])) else "",
        size=(5.7 if len(results.models) == 1 else 4.6, 2.4),
        label_room=1.3,
    )
    for ax, model in zip(axes, results.models, strict=True):
        _stack(ax, counts.loc[model])
        ax.set(xlabel=RATE_LABEL, ylabel=f"% of {unit}", ylim=(0, 100))
    table = counts.reset_index().rename(columns={"model": "Model", "rate": "Rate"})
    return Section(
        title="Outcomes",
        plots=[Plot("figures/outcomes", figure, "The share of each outcome at each rate")],
        tables=[Table("The counts", table, folded=True)],
    )


def _stack(ax: Axes, counts: pd.DataFrame) -> None:
    shares = 100 * counts.loc[:, counts.any()].div(counts.sum(axis=1), axis=0)
    places, base = np.arange(len(shares)), np.zeros(len(shares))
    for outcome, heights in shares.items():
        ax.bar(places, heights, bottom=base, color=_COLOURS[outcome], label=outcome.replace("_", " "))
        base = base + heights.to_numpy()
    label_rates(ax.xaxis, shares.index, most=11)
    ax.legend(loc="center left", bbox_to_anchor=(1, 0.5), frameon=False, fontsize=9, reverse=True)
