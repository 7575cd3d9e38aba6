"""Gather the sections, and write their files and the page."""

import importlib
import pkgutil
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import pandas as pd
from matplotlib.figure import Figure

from helpers.core.advice import reworded
from helpers.core.errors import InputError
from helpers.pages.page import write_page
from helpers.pages.section import Section
from helpers.pages.style import save_figure
from helpers.report import sections as section_modules
from helpers.report.opening import opening_section, terminal_opening
from helpers.report.results import Results
from helpers.report.sections import own_figures
from helpers.report.tables import terminal_table, terminal_text
from helpers.steps.pipeline import NOTEBOOKS


@dataclass(frozen=True)
class Report:
    results: Results
    sections: list[Section]
    files: list[Path]

    @property
    def accuracy(self) -> pd.DataFrame:
        return self.results.accuracy

    @property
    def plot(self) -> Path:
        return self.results.folder / "accuracy.png"

    @property
    def page(self) -> Path:
        return self.results.folder / "report.html"

    @property
    def findings(self) -> list[str]:
        return [reworded(finding, NOTEBOOKS) for section in self.sections for finding in section.findings]

    @property
    def warnings(self) -> list[str]:
        return [reworded(warning, NOTEBOOKS) for section in self.sections for warning in section.warnings]

    def summary(self) -> str:
        """The page's first screen, findings and warnings, and the paths, as plain text for a terminal."""
        results, warnings = self.results, [warning for section in self.sections for warning in section.warnings]
        opening = [results.marked(results.title), *terminal_opening(results, warnings)]
        if len(results.models) == 1:
            opening.append(terminal_table(results))
        paths = {"Table": results.folder / "accuracy.csv", "Plot": self.plot, "Report": self.page}
        return reworded(terminal_text(opening, self.sections, paths), NOTEBOOKS)

    def add_figure(self, figure: Figure, name: str) -> None:
        """Save `figure` in figures/own/, and show it in report.html from now on. It replaces one of the same name."""
        if not re.fullmatch(r"\w[\w ,()+-]{0,99}", name):
            raise InputError(f"{name!r} can't name a figure's file: use letters, digits, spaces, '-' and '_'.")
        save_figure(figure, self.results.folder / own_figures.FOLDER / name)
        _write_report(self.results)


def build_report(folder: Path) -> Report:
    """Write the tables, plots and report.html of the case in `folder`, from whichever of its files exist."""
    return _write_report(Results(Path(folder)))


def build_sections(results: Results, without: Sequence[str] = ()) -> list[Section]:
    names = [found.name for found in pkgutil.iter_modules(section_modules.__path__) if found.name not in without]
    modules = [importlib.import_module(f"{section_modules.__name__}.{name}") for name in names]
    built = (module.build(results) for module in sorted(modules, key=lambda module: module.ORDER))
    return [_marked(section, results) for section in built if section]


def _write_report(results: Results) -> Report:
    sections = build_sections(results)
    opening = opening_section(results, [warning for section in sections for warning in section.warnings])
    files = write_page(results.folder / "report.html", results.marked(results.title), sections, NOTEBOOKS, opening)
    return Report(results, sections, files)


def _marked(section: Section, results: Results) -> Section:
    """Every table says so if the questions are a sample or the run is incomplete."""
    tables = [table._replace(caption=results.marked(table.caption)) for table in section.tables]
    files = {
        name: content.assign(status=results.status) if isinstance(content, pd.DataFrame) else content
        for name, content in section.files.items()
    }
    return replace(section, tables=tables, files=files)
