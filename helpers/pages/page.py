"""Self-contained HTML pages in which users' and models' text stays text.

A template extends "base.html" (blocks `content`, `style` and `script`) and imports "macros.html":

    {% extends "base.html" %}{% import "macros.html" as show %}
    {% block content %}{{ show.table(scores, "Scores") }}{{ show.figure(plot, "Caption") }}{% endblock %}
"""

import base64
from pathlib import Path

import jinja2
import pandas as pd
from matplotlib.figure import Figure

from helpers.core.files import write_text
from helpers.pages.style import render_figure

_TEMPLATES = Path(__file__).parent / "templates"


def write_page(path: Path, template: str | Path, *, title: str, **values: object) -> Path:
    """Render `template`, a name in helpers/pages/templates or the path of your own, to `path`."""
    write_text(path, render(template, title=title, **values))
    return path


def render(template: str | Path, **values: object) -> str:
    folders = [template.parent, _TEMPLATES] if isinstance(template, Path) else [_TEMPLATES]
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(folders),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(cell=cell, image_uri=image_uri, percent=percent)
    environment.tests["figures"] = is_numeric
    return environment.get_template(Path(template).name).render(**values)


def image_uri(image: Figure | Path) -> str:
    """A figure, or a saved SVG or PNG, as the source of an <img>."""
    if isinstance(image, Path):
        kind, content = "png" if image.suffix == ".png" else "svg+xml", image.read_bytes()
    else:
        kind, content = "svg+xml", render_figure(image, "svg")
    return f"data:image/{kind};base64,{base64.b64encode(content).decode()}"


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


def percent(share: float) -> str:
    return "–" if pd.isna(share) else f"{share:.1%}"


def with_interval(
    value: float, low: float, high: float, *, scale: float = 100, signed: bool = False, unit: str = ""
) -> str:
    """Such as "82.0 (69.2 to 90.2)". With `scale=1` it has two decimals."""
    if pd.isna(value):
        return "–"
    form = f"{'+' if signed else ''}z.{2 if scale == 1 else 1}f"
    interval = "" if pd.isna(low) else f" ({low * scale:{form}} to {high * scale:{form}})"
    return f"{value * scale:{form}}{unit}{interval}"
