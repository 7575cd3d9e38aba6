"""Unmask for scripts: `unmask.run("demo").accuracy`, and the names that the notebooks take from `helpers`."""

from typing import Any

import helpers

__all__ = list(helpers.__all__)


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module 'unmask' has no attribute {name!r}")
    return getattr(helpers, name)


def __dir__() -> list[str]:
    return __all__
