"""A study's settings, checked, from flags or from notebook parameters."""

import json
import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, fields, replace
from typing import Any

from helpers.core.errors import InputError, unknown
from helpers.datasets.cases import Case, load_case, number_factor
from helpers.engine.settings import RequestSettings
from helpers.models import EMBEDDED_MODEL
from helpers.steps.grid import DEFAULT_SEED, MODES, Grid

PRESETS: dict[str, dict[str, Any]] = {
    "quick": {"questions": 50, "rates": [*range(0, 101, 20)], "modes": ["regular"], "trials": 1},
    "paper": {"questions": 100, "rates": [*range(0, 101, 5)], "modes": [*MODES[:4]], "trials": 10},
}


@dataclass(frozen=True)
class Settings(RequestSettings):
    questions: int | str
    rates: list[float]
    modes: list[str]
    trials: int
    preset: str = "quick"
    data: str | None = None
    columns: dict[str, str] = field(default_factory=dict)
    answer_format: str | None = None
    spacy_model: str | None = None
    definer: str = "embedded"
    seed: int = DEFAULT_SEED
    numbers: str | None = None
    shuffle_options: bool = False
    models: list[str] = field(default_factory=lambda: [EMBEDDED_MODEL])

    @property
    def grid(self) -> Grid:
        return Grid(tuple(self.rates), tuple(self.modes), self.trials, self.seed, self.shuffle_options)


SETTING_NAMES = tuple(setting.name for setting in fields(Settings))


def resolve(name: str, given: Mapping[str, Any]) -> tuple[Case, Settings]:
    """The case and settings that `given` asks for. What is missing or None comes from the preset and the case."""
    chosen = _checked({setting: value for setting, value in given.items() if value is not None})
    case = load_case(name, chosen.get("data"))
    preset = chosen.get("preset", "quick")
    defaults = {**PRESETS[preset], **getattr(case, preset)}
    if preset == "paper" and case.data.meanings:
        defaults.setdefault("definer", "published")
    settings = Settings(**{**_checked(defaults), **chosen})
    source = replace(
        case.data,
        columns={**case.data.columns, **settings.columns},
        answer_format=settings.answer_format or case.data.answer_format,
    )
    numbers = replace(case.numbers, factor=settings.numbers or case.numbers.factor)
    return replace(case, data=source, numbers=numbers, language=settings.spacy_model or case.language), settings


def _checked(values: Mapping[str, Any]) -> dict[str, Any]:
    for name in values:
        if name not in SETTING_NAMES:
            raise unknown("setting", name, SETTING_NAMES)
    return {name: _READERS.get(name, _text)(name, value) for name, value in values.items()}


def _text(name: str, value: Any) -> str:
    if isinstance(value, bool | list | dict) or not str(value).strip():
        raise InputError(f"{name} should be a text, not {value!r}.")
    return str(value)


def _items(name: str, value: Any) -> list[Any]:
    """A list, or one item, or the text that `papermill -p` and the command line give: `0,50` or `[0, 50]`."""
    if isinstance(value, str):
        value = [part for piece in value.strip("[]() ").split(",") if (part := piece.strip(" \"'"))]
    items = list(value) if isinstance(value, list | tuple | range) else [value]
    if not items:
        raise InputError(f"{name} is empty.")
    return list(dict.fromkeys(items))


def _number(name: str, value: Any, lowest: float, highest: float, expected: str) -> float:
    try:
        number = math.nan if isinstance(value, bool) else float(value)
    except (TypeError, ValueError):
        number = math.nan
    if not (math.isfinite(number) and lowest <= number <= highest):
        raise InputError(f"{name} should be {expected}, not {value!r}.")
    return int(number) if number.is_integer() else number


def _whole(name: str, value: Any, lowest: int = 1, otherwise: str = "") -> int:
    if not (str(value).strip().isdecimal() and int(value) >= lowest):
        raise InputError(f"{name} should be a whole number from {lowest} up{otherwise}, not {value!r}.")
    return int(value)


def _one_of(kind: str, value: Any, known: Any) -> str:
    if str(value) not in known:
        raise unknown(kind, value, known)
    return str(value)


def _switch(name: str, value: Any) -> bool:
    # papermill passes `false` as a text, which would count as true.
    return _one_of(f"value for {name}", str(value).lower(), ("true", "false")) == "true"


def _mapping(name: str, value: Any) -> dict[str, Any]:
    try:
        return dict(json.loads(value) if isinstance(value, str) else value)
    except (TypeError, ValueError):
        raise InputError(f'{name} should be a mapping such as {{"key": "value"}}.') from None


def _factor(name: str, value: Any) -> str:
    return str(number_factor(value) or "off")


def _temperature(name: str, value: Any) -> float | str:
    return value if value == "default" else _number(name, value, 0, math.inf, "0 or more, or 'default'")


_READERS: dict[str, Callable[[str, Any], Any]] = {
    "preset": lambda name, value: _one_of(name, value, PRESETS),
    "questions": lambda name, value: "all" if value == "all" else _whole(name, value, otherwise=", or 'all'"),
    "rates": lambda name, value: sorted({_number(name, r, 0, 100, "from 0 to 100") for r in _items(name, value)}),
    "modes": lambda name, value: sorted({_one_of("mode", m, MODES) for m in _items(name, value)}, key=MODES.index),
    "trials": _whole,
    "seed": lambda name, value: _whole(name, value, lowest=0),
    "numbers": _factor,
    "shuffle_options": _switch,
    "columns": _mapping,
    "models": lambda name, value: [_text(name, spec) for spec in _items(name, value)],
    "model_options": _mapping,
    "temperature": _temperature,
    "concurrency": _whole,
    "max_cost": lambda name, value: _number(name, value, 0, math.inf, "an amount of US dollars"),
    "batch": _switch,
}
