"""What one part of the report hands to the page."""

from dataclasses import dataclass, field
from typing import NamedTuple

import pandas as pd
from markupsafe import Markup
from matplotlib.figure import Figure


class Plot(NamedTuple):
    """Saved as `<name>.svg`, and in any other `formats`. Pass its title through `Results.marked`."""

    name: str  # relative to the case's folder, such as "figures/outcomes"
    figure: Figure
    description: str  # for those who can't see it
    formats: tuple[str, ...] = ()


class Table(NamedTuple):
    caption: str
    rows: pd.DataFrame
    folded: bool = False  # opens on a click


@dataclass(frozen=True, kw_only=True)
class Section:
    """All text is plain, with `backticks` round commands. A section with nothing to show gets no heading."""

    title: str
    findings: list[str] = field(default_factory=list)  # go to the top of the page
    warnings: list[str] = field(default_factory=list)  # likewise, and to the terminal
    text: list[str] = field(default_factory=list)
    plots: list[Plot] = field(default_factory=list)
    tables: list[Table] = field(default_factory=list)
    files: dict[str, pd.DataFrame | str] = field(default_factory=dict)  # by name; a DataFrame becomes a CSV file
    html: Markup = field(default_factory=Markup)

    @property
    def is_shown(self) -> bool:
        return bool(self.text or self.plots or self.tables or self.html)
