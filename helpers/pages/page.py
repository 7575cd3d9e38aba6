"""Self-contained HTML pages in which users' and models' text stays text."""

import base64
from collections.abc import Mapping, Sequence
from functools import partial
from math import nan
from pathlib import Path

import jinja2
import pandas as pd
from markupsafe import Markup

from helpers.core.advice import reworded
from helpers.core.files import write_json, write_text
from helpers.core.tables import write_table
from helpers.pages.section import Section, are_repeats, voiding, warnings_by_kind
from helpers.pages.style import save_figure

_TEMPLATES = Path(__file__).parent / "templates"


def write_page(
    path: Path,
    title: str,
    sections: Sequence[Section],
    notebooks: Mapping[str, str] | None = None,
    opening: Section | None = None,
) -> list[Path]:
    """Write the sections' files and plots beside `path`, and the page last. `notebooks` is as for `reworded`.

    The `html` and plots of an `opening` stand above the findings, and any section's long list of those is then folded.
    """
    folder, paths = path.parent, []
    for section in filter(None, [opening, *sections]):
        paths += [_write_file(folder / name, content) for name, content in section.files.items()]
        for plot in section.plots:
            if plot.figure:
                paths += save_figure(plot.figure, plot.path(folder), (*plot.formats, plot.shown_as))
    values = {"title": title, "sections": sections, "advised": partial(reworded, notebooks=notebooks)}
    values |= {"opening": opening, "kinds": warnings_by_kind(sections)}
    names = [each.relative_to(folder).as_posix() for each in paths]
    write_text(path, render(_TEMPLATES / "page.html", folder=folder, names=names, **values))
    return [*paths, path]


def render(template: Path, **values: object) -> Markup:
    """For a section's `html`. The template escapes all that it is given."""
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader([template.parent, _TEMPLATES]),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(cell=cell, image_uri=_image_uri, svg_uri=_data_uri, voiding=voiding)
    environment.tests.update(figures=is_numeric, repeats=are_repeats)
    return Markup(environment.get_template(template.name).render(**values))


def _write_file(path: Path, content: object) -> Path:
    if isinstance(content, pd.DataFrame):
        nested = [name for name in content if any(isinstance(value, list | dict) for value in content[name])]
        write_table(content, path, dict.fromkeys(nested, "json"))
    elif isinstance(content, str):
        write_text(path, content)
    else:
        write_json(path, content)
    return path


def _image_uri(path: Path) -> str:
    return _data_uri(path.read_bytes(), "png" if path.suffix == ".png" else "svg+xml")


def _data_uri(image: bytes, kind: str = "svg+xml") -> str:
    return f"data:image/{kind};base64,{base64.b64encode(image).decode()}"


def cell(value: object) -> str:
    """A table cell for people: a dash for what is missing, and three decimals at most."""
    if pd.api.types.is_scalar(value) and pd.isna(value):
        return "–"
    if isinstance(value, float):
        return f"{value:,.3f}".rstrip("0").rstrip(".")
    return f"{value:,}" if pd.api.types.is_integer(value) else str(value)


def is_numeric(column: pd.Series) -> bool:
    """Whether a column holds figures, perhaps already formatted, and so is set flush right."""
    return bool(column.map(cell).astype("str").str.match(r"[-+<$]?\d[\d,.]*%?(?: \(|$)|–$|not reached|$").all())


def with_interval(
    value: float, low: float = nan, high: float = nan, *, scale: float = 100, signed: bool = False, unit: str = ""
) -> str:
    """Such as "82.0 (69.2 to 90.2)". With `scale=1` it has two decimals."""
    if pd.isna(value):
        return "–"
    form = f"{'+' if signed else ''}z.{2 if scale == 1 else 1}f"
    interval = "" if pd.isna(low) else f" ({low * scale:{form}} to {high * scale:{form}})"
    return f"{value * scale:{form}}{unit}{interval}"
