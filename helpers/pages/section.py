"""What one part of a page hands to `write_page`."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd
from markupsafe import Markup
from matplotlib.figure import Figure


class Plot(NamedTuple):
    """In the study's report, pass its title through `Results.marked`."""

    name: str  # relative to the page's folder, such as "figures/outcomes"
    figure: Figure | None  # None if it is saved already
    description: str  # for those who can't see it
    formats: tuple[str, ...] = ()  # to save it in as well
    shown_as: str = "svg"

    def path(self, folder: Path) -> Path:
        return folder / f"{self.name}.{self.shown_as}"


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
    files: dict[str, Any] = field(default_factory=dict)  # by name: a DataFrame for CSV, a dict for JSON, or text
    html: Markup = field(default_factory=Markup)

    @property
    def is_shown(self) -> bool:
        return bool(self.text or self.plots or self.tables or self.html)
