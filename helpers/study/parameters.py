"""Catching a misspelt notebook parameter, which papermill would inject with only a warning."""

import ast
import sys
from collections.abc import Iterable
from typing import Any

from helpers.core.errors import unknown

_INJECTED_CELL = "# Parameters\n"


def check_parameters(also: Iterable[str] = ()) -> dict[str, Any]:
    """Refuse a parameter that this notebook does not declare, unless it is among `also`; those are returned."""
    shell = sys.modules["IPython"].get_ipython() if "IPython" in sys.modules else None
    cells = shell.history_manager.input_hist_raw if shell else []
    position = next((index for index, cell in enumerate(cells) if cell.startswith(_INJECTED_CELL)), None)
    if shell is None or position is None:
        return {}
    declared = {name for cell in cells[:position] for name in _assigned(cell)}
    undeclared = [name for name in _assigned(cells[position]) if name not in declared]
    for name in undeclared:
        if name not in also:
            raise unknown("notebook parameter", name, declared)
    return {name: shell.user_ns[name] for name in undeclared}


def _assigned(cell: str) -> list[str]:
    try:
        statements = ast.parse(cell).body
    except SyntaxError:  # a cell with IPython's magics
        return []
    targets = [target for statement in statements if isinstance(statement, ast.Assign) for target in statement.targets]
    return [target.id for target in targets if isinstance(target, ast.Name)]
