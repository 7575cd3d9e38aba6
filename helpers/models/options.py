"""The settings of one model, checked as they come in from a flag, a notebook or models.toml."""

import json
import math
import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple
from urllib.parse import urlsplit

from helpers.core.errors import InputError, unknown

EFFORTS = ("minimal", "low", "medium", "high", "xhigh", "max")


@dataclass(frozen=True)
class ModelOptions:
    """`None` leaves a setting to the provider's file. A provider passes over those that it has no use for."""

    temperature: float | Literal["default"] | None = None  # None: 0 where the model takes one; "default": not sent
    max_tokens: int | None = None
    top_p: float | None = None
    num_ctx: int | None = None
    answer_by: Literal["generating", "scoring"] | None = None  # local models score the options unless told
    backend: Literal["ctranslate2", "transformers"] | None = None  # local models only
    think: bool | str | None = None
    structured: bool | None = None  # None: ask for it, and do without if the server refuses
    model: str | None = None  # the model behind an alias or an Azure deployment
    base_url: str | None = None
    api_key_env: str | None = None  # the name of the variable, never the key
    api_version: str | None = None
    max_tokens_field: Literal["max_tokens", "max_completion_tokens"] | None = None
    extra_body: Mapping[str, Any] | None = None
    concurrency: int | None = None
    timeout: float | None = None  # seconds for one reply
    patience: float | None = None  # seconds to keep trying a service that is down
    input_price: float | None = None  # US dollars a million tokens
    output_price: float | None = None

    def __post_init__(self) -> None:
        for name, value in checked_options(vars(self)).items():
            object.__setattr__(self, name, value)
        if (self.input_price is None) != (self.output_price is None):
            raise InputError("Give both input_price and output_price, in US dollars a million tokens, or neither.")


def checked_options(options: Mapping[str, object]) -> dict[str, Any]:
    """The options that are set, each as its proper type. Text such as "0.5" or "true" is converted."""
    return {name: _checked(name, value) for name, value in options.items() if value is not None or name not in _RULES}


def parse_option_flags(flags: Iterable[str]) -> dict[str, Any]:
    """The values of `--model-option KEY=VALUE`, checked, and safe to save in a notebook."""
    pairs = [flag.partition("=") for flag in flags]
    if not all(name.strip() and value.strip() for name, _, value in pairs):
        raise InputError("Write each --model-option as KEY=VALUE, such as max_tokens=4000.")
    return checked_options({name.strip().replace("-", "_"): value for name, _, value in pairs})


def is_plain_address(text: str) -> bool:
    """Whether this is an http(s) URL with no part that could hold a key."""
    try:
        parts = urlsplit(text)
        reachable = parts.scheme in ("http", "https") and bool(parts.hostname) and parts.port != 0
    except ValueError:
        return False
    return reachable and not re.search(r"[\s?#]", text) and "@" not in parts.netloc


class _Rule(NamedTuple):
    expected: str
    convert: Callable[[Any], object]  # None for a value that won't do
    may_be_secret: bool = False


def _checked(name: str, value: object) -> object:
    if name not in _RULES:
        if re.fullmatch(r"(\w+_)?(api_?)?(key|token|secret|password)", str(name), re.IGNORECASE) and "max" not in name:
            raise InputError(
                "A key is no model option, since options are saved with the results. "
                "Put it in a variable or in .env, and name that variable with api_key_env."
            )
        raise unknown("model option", name, _RULES)
    rule = _RULES[name]
    try:
        converted = rule.convert(value.strip() if isinstance(value, str) else value)
    except (TypeError, ValueError, OverflowError):
        converted = None
    if converted is None:
        given = "" if rule.may_be_secret else f", not {value!r}"
        raise InputError(f"The model option {name} must be {rule.expected}{given}.")
    return converted


def _number(value: Any, low: float, high: float = math.inf) -> float | None:
    number = float(value)
    return number if math.isfinite(number) and low <= number <= high and not isinstance(value, bool) else None


def _count(value: Any, high: int) -> int | None:
    number = _number(value, 1, high)
    return int(number) if number and number.is_integer() else None


def _switch(value: object) -> bool | None:
    return {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}.get(str(value).lower())


def _table(value: Any) -> dict[str, Any] | None:
    table = json.loads(value if isinstance(value, str) else json.dumps(value))
    json.dumps(table, allow_nan=False)
    return table if isinstance(table, dict) else None


def _one_of(*words: str) -> _Rule:
    return _Rule(" or ".join(words), lambda value: value if value in words else None)


_TOKENS = _Rule("a whole number from 1", lambda value: _count(value, 100_000_000))
_SECONDS = _Rule("a number of seconds above 0", lambda value: _number(value, 0) or None)
_PRICE = _Rule("a number of US dollars a million tokens, such as 0.15", lambda value: _number(value, 0))
_RULES = {
    "temperature": _Rule(
        "a number from 0 to 2, or default", lambda value: value if value == "default" else _number(value, 0, 2)
    ),
    "max_tokens": _TOKENS,
    "top_p": _Rule("a number above 0 and up to 1", lambda value: _number(value, 0, 1) or None),
    "num_ctx": _TOKENS,
    "answer_by": _one_of("generating", "scoring"),
    "backend": _one_of("ctranslate2", "transformers"),
    "think": _Rule(
        f"true, false or one of {', '.join(EFFORTS)}",
        lambda value: value if value in EFFORTS else False if value == "none" else _switch(value),
    ),
    "structured": _Rule("true or false", _switch),
    "model": _Rule("a model's name", lambda value: value if value and isinstance(value, str) else None),
    "base_url": _Rule(
        "an address such as http://localhost:8000/v1, with no password or query in it",
        lambda value: value.rstrip("/") if is_plain_address(str(value)) else None,
        may_be_secret=True,
    ),
    "api_key_env": _Rule(
        "the name of a variable in capitals, such as LAB_KEY, and not the key itself",
        lambda value: value if re.fullmatch(r"[A-Z_][A-Z0-9_]*", value) else None,
        may_be_secret=True,
    ),
    "api_version": _Rule(
        "a version such as 2024-10-21", lambda value: str(value) if re.fullmatch(r"[\w.-]+", str(value)) else None
    ),
    "max_tokens_field": _one_of("max_tokens", "max_completion_tokens"),
    "extra_body": _Rule('a table or a JSON object, such as {"top_k": 20}', _table, may_be_secret=True),
    "concurrency": _Rule("a whole number from 1 to 1000", lambda value: _count(value, 1000)),
    "timeout": _SECONDS,
    "patience": _SECONDS,
    "input_price": _PRICE,
    "output_price": _PRICE,
}
