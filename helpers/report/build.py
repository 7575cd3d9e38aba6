"""Gather the sections, and write their files and the page."""

import importlib
import pkgutil
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from helpers.core.files import write_text
from helpers.core.tables import write_table
from helpers.pages.page import write_page
from helpers.pages.section import Section
from helpers.pages.style import save_figure
from helpers.report import sections as section_modules
from helpers.report.results import Results
from helpers.report.tables import terminal_table, terminal_text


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
        return [finding for section in self.sections for finding in section.findings]

    @property
    def warnings(self) -> list[str]:
        return [warning for section in self.sections for warning in section.warnings]

    def summary(self) -> str:
        """The table, the warnings and the paths, as plain text for a terminal."""
        paths = {"Table": self.results.folder / "accuracy.csv", "Plot": self.plot, "Report": self.page}
        return terminal_text(
            [self.results.marked(self.results.title), terminal_table(self.results)], self.warnings, paths
        )


def build_report(folder: Path) -> Report:
    """Write the tables, plots and report.html of the case in `folder`, from whichever of its files exist."""
    results = Results(Path(folder))
    modules = [
        importlib.import_module(f"{section_modules.__name__}.{module.name}")
        for module in pkgutil.iter_modules(section_modules.__path__)
    ]
    sections, files = [], []
    for module in sorted(modules, key=lambda module: module.ORDER):
        if section := module.build(results):
            sections.append(section)
            files += _write_files(section, results)
    report = Report(results, sections, [*files, results.folder / "report.html"])
    write_page(
        report.page,
        Path(__file__).parent / "templates/report.html",
        title=results.marked(results.title),
        report=report,
        results=results,
    )
    return report


def _write_files(section: Section, results: Results) -> list[Path]:
    paths = []
    for name, content in section.files.items():
        paths.append(results.folder / name)
        if isinstance(content, str):
            write_text(paths[-1], content)
        else:
            write_table(content.assign(status=results.status), paths[-1])
    for plot in section.plots:
        paths += save_figure(plot.figure, results.folder / plot.name, (*plot.formats, "svg"))
    return paths
