"""The names that the notebooks use. Each is imported on first use, so that `unmask --help` stays quick."""

import importlib
import sys
from typing import Any

from helpers.core.moved import OldPaths

sys.meta_path.append(OldPaths())

_HOMES = {
    "run": "running:launch",
    "check_parameters": "runs.parameters",
    "open_study": "study.opening",
    "choose_questions": "study.sources",
    "tokenize": "steps.tokenize",
    "show_units": "report.examples",
    "load_definer": "study.sources",
    "define_words": "steps.define",
    "convert_numbers": "steps.numbers",
    "Mode": "steps.modes",
    "mask": "steps.mask",
    "show_masking": "report.examples",
    "prompt_variants": "study.sources",
    "Decoding": "steps.decode",
    "save_answers": "study.answers",
    "build_report": "report",
    "load_model": "models",
}
__all__ = [*_HOMES]


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'helpers' has no attribute {name!r}")
    module, _, own_name = _HOMES[name].partition(":")
    return getattr(importlib.import_module(f"helpers.{module}"), own_name or name)


def __dir__() -> list[str]:
    return __all__
