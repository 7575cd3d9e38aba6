"""The settings of one model, checked as they come in from a flag, a notebook or models.toml."""

import json
import re
from collections.abc import Collection, Iterable, Mapping
from typing import Annotated, Any, Literal, get_args
from urllib.parse import urlsplit

from pydantic import AfterValidator, BeforeValidator, Field, StrictStr
from pydantic.dataclasses import dataclass

from unmask.core.errors import InputError, unknown
from unmask.core.text import read_toml
from unmask.core.validation import Checked, Switch, expecting
from unmask.core.workbench import workbench_root

_Effort = Literal["minimal", "low", "medium", "high", "xhigh", "max"]
EFFORTS = get_args(_Effort)
SETTINGS_FILE = "models.toml"
_TABLE_ADVICE = 'Head each table with a model spec in quotes, such as ["ollama:llama3.2:3b"].'


def _address(text: str) -> str:
    if not is_plain_address(text):
        raise ValueError
    return text.rstrip("/")


def _as_switch(value: Any) -> Any:
    """OpenAI's word for no thinking, and Anthropic's for thinking as the model sees fit."""
    return {"none": False, "adaptive": True}.get(str(value), value)


def _as_json(value: Any) -> Any:
    try:
        return json.loads(json.dumps(json.loads(value) if isinstance(value, str) else value, allow_nan=False))
    except TypeError:
        raise ValueError from None


_FROM_TEXT = BeforeValidator(lambda value: float(str(value)))  # takes 4e3 as a count, and refuses True
_Number = Annotated[float, Field(ge=0, allow_inf_nan=False), _FROM_TEXT]
_Tokens = Annotated[int, Field(ge=1, le=100_000_000), _FROM_TEXT, expecting("a whole number from 1")]
_Seconds = Annotated[_Number, Field(gt=0), expecting("a number of seconds above 0")]
_Price = Annotated[_Number, expecting("a number of US dollars a million tokens, such as 0.15")]
_Temperature = Annotated[
    Annotated[_Number, Field(le=2)] | Literal["default"], expecting("a number from 0 to 2, or default")
]
_Think = Annotated[
    bool | _Effort,
    BeforeValidator(_as_switch),
    expecting(f"true, false or one of {', '.join(EFFORTS)}"),
]
_Concurrency = Annotated[int, Field(ge=1, le=1000), _FROM_TEXT, expecting("a whole number from 1 to 1000")]
_Address = Annotated[
    str,
    AfterValidator(_address),
    expecting("an address such as http://localhost:8000/v1, with no password or query in it", may_be_secret=True),
]
_Variable = Annotated[
    str,
    Field(pattern=r"^[A-Z_][A-Z0-9_]*$"),
    expecting("the name of a variable in capitals, such as LAB_KEY, and not the key itself", may_be_secret=True),
]
_Version = Annotated[str, Field(pattern=r"^[\w.-]+$"), BeforeValidator(str), expecting("a version such as 2024-10-21")]
_Table = Annotated[
    dict[str, Any],
    BeforeValidator(_as_json),
    expecting('a table or a JSON object, such as {"top_k": 20}', may_be_secret=True),
]


@dataclass(frozen=True)
class _Options(Checked):
    """Each option by itself, since one of a pair may come from a flag and the other from a file."""

    __pydantic_config__ = Checked.__pydantic_config__ | {"defer_build": False}  # or help() shows no arguments
    field_kind = "model option"

    temperature: _Temperature | None = None  # None: 0 where the model takes one; "default": not sent
    max_tokens: _Tokens | None = None
    top_p: Annotated[_Number, Field(gt=0, le=1), expecting("a number above 0 and up to 1")] | None = None
    num_ctx: _Tokens | None = None
    answer_by: Literal["generating", "scoring"] | None = None  # local models score the options unless told
    backend: Literal["ctranslate2", "transformers"] | None = None  # local models only
    think: _Think | None = None
    structured: Switch | None = None  # None: ask for it, and do without if the server refuses
    prompt_logprobs: Switch | None = None  # whether the server of an openai: model is vLLM, which gives them
    model: Annotated[StrictStr, Field(min_length=1)] | None = None  # the model behind an alias or an Azure deployment
    base_url: _Address | None = None
    api_key_env: _Variable | None = None  # the name of the variable, never the key
    api_version: _Version | None = None
    max_tokens_field: Literal["max_tokens", "max_completion_tokens"] | None = None
    extra_body: _Table | None = None
    concurrency: _Concurrency | None = None
    timeout: _Seconds | None = None  # seconds for one reply
    patience: _Seconds | None = None  # seconds to keep trying a service that is down
    input_price: _Price | None = None  # US dollars a million tokens
    output_price: _Price | None = None
    precision: Literal["float32", "bfloat16", "int8"] | None = None  # local models only
    revision: _Version | None = None  # of a local model, as after the @ in its spec
    batch_gb: Annotated[_Number, Field(gt=0, le=10_000), expecting("a number of gigabytes above 0")] | None = None

    @classmethod
    def _known(cls, given: Mapping[str, Any]) -> dict[str, Any]:
        for name in given:
            if re.fullmatch(r"(\w+_)?(api_?)?(key|token|secret|password)", name, re.IGNORECASE) and "max" not in name:
                raise InputError(
                    "A key is no model option, since options are saved with the results. "
                    "Put it in a variable or in .env, and name that variable with api_key_env."
                )
        return super()._known({name: it.strip() if isinstance(it, str) else it for name, it in given.items()})


@dataclass(frozen=True)
class ModelOptions(_Options):
    """`None` leaves a setting to the provider's file. A provider passes over those that it has no use for."""

    def __post_init__(self) -> None:
        if (self.input_price is None) != (self.output_price is None):
            raise InputError("Give both input_price and output_price, in US dollars a million tokens, or neither.")


def checked_options(options: Mapping[str, Any]) -> dict[str, Any]:
    """The options that are set, each as its proper type. Text such as "0.5" or "true" is converted."""
    checked = _Options(**{str(name): value for name, value in options.items()})
    return {name: getattr(checked, name) for name, value in options.items() if value is not None}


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


def saved_options(spec: str, providers: Collection[str]) -> dict[str, Any]:
    """What the file says of `spec`, over what it says of its provider. A mistake in any table stops the run."""
    path = workbench_root() / SETTINGS_FILE
    if not path.exists():
        return {}
    tables = {}
    for name, table in read_toml(path, _TABLE_ADVICE).items():
        if not isinstance(table, dict):
            raise InputError(f"{path}: {name} stands outside any table. {_TABLE_ADVICE}")
        try:
            provider = name.partition(":")[0]
            if provider not in providers:
                raise InputError(f"{unknown('model provider', provider, providers)} {_TABLE_ADVICE}")
            tables[name] = checked_options(table)
        except InputError as error:
            raise InputError(f'{path}, table "{name}": {error}') from None
    return tables.get(spec.partition(":")[0], {}) | tables.get(spec, {})
