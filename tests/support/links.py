"""`python tests/support/links.py WORKBENCH` fails if a notebook, or a page that one leads to, has a dead link."""

import json
import re
import sys
from pathlib import Path


def markdown(path):
    text = path.read_text(encoding="utf-8")
    if path.suffix != ".ipynb":
        return text
    return "\n".join("".join(cell["source"]) for cell in json.loads(text)["cells"] if cell["cell_type"] == "markdown")


def dead_links(page):
    dead = []
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", markdown(page)):
        linked = page.parent / target if target else page
        if not linked.exists() or (anchor and anchor not in _anchors(linked)):
            dead.append(f"{page.name}: {target}#{anchor}")
    return dead


def dead_links_in(workbench):
    pages = [*workbench.glob("notebooks/*.ipynb"), *workbench.rglob("*.md")]
    assert pages, f"{workbench} is no workbench"
    return [link for page in pages for link in dead_links(page)]


def _anchors(page):
    headings = re.findall(r"^#+ (.+)", markdown(page), re.MULTILINE)
    return [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]


if __name__ == "__main__":
    sys.exit("\n".join(dead_links_in(Path(sys.argv[1]))) or None)
