"""The names that the notebooks use. Each is imported on first use, so that `unmask --help` stays quick."""

import importlib
from typing import Any

_HOMES = {
    "check_parameters": "study.parameters",
    "open_study": "study.study",
    "choose_questions": "study.sources",
    "tokenize": "steps.tokenize",
    "show_units": "report.examples",
    "load_definer": "study.sources",
    "define_words": "steps.define",
    "convert_numbers": "steps.numbers",
    "mask": "steps.mask",
    "show_masking": "report.examples",
    "Decoding": "steps.decode",
    "save_answers": "study.answers",
    "build_report": "report",
    "load_model": "models",
}
__all__ = [*_HOMES]


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'helpers' has no attribute {name!r}")
    return getattr(importlib.import_module(f"helpers.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
