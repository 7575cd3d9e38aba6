"""One progress bar for the terminal and for notebooks."""

import sys
from collections.abc import Iterable
from typing import Any

from tqdm import tqdm


def progress(items: Iterable[Any] | None = None, *, label: str, unit: str, total: int | None = None) -> tqdm:
    """A text bar with the time left. Plain text reaches the terminal through papermill, as a widget would not."""
    return tqdm(
        items,
        total=total,
        desc=label,
        unit=f" {unit}",
        file=sys.stderr,
        ncols=100,
        mininterval=1,
        smoothing=0.05,
        bar_format="{desc} {percentage:3.0f}% |{bar}| {n_fmt}/{total_fmt}{unit}, {remaining} left{postfix}",
    )
