"""A case is one TOML file: the dataset, the fields to mask, the protected tokens and the number rule."""

import re
import tomllib
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, fields, replace
from decimal import Decimal, InvalidOperation
from typing import Any, Literal, get_args, get_origin

from helpers.core.errors import InputError, unknown
from helpers.core.workbench import resources, user_path

FIELDS = ("context", "question", "options")
SAMPLE_SUFFIX = "-sample"
OWN_DATA_CASE = "_own-data"
OWN_PROBLEM_CASE = "mskcal-generated"


@dataclass(frozen=True)
class Source:
    """Where a case's questions are. Give `pinned` or `file`."""

    pinned: str = ""  # <owner>/<repo>/<path>, listed in data/pinned.toml
    file: str = ""  # relative to the workbench, or shipped
    sample: str = ""  # the bundled stand-in for use without a network
    meanings: str = ""  # pinned file of the published meanings
    context: Literal["auto", "none", "rationale", "rationale-less-last-line"] = "auto"
    columns: dict[str, str] = field(default_factory=dict)  # our name -> the file's
    answer_format: str = ""
    keep_if: str = ""  # a column that must be true
    order_seed: int = 0  # if not 0, rows come in the order of pandas' sample(random_state=order_seed)
    answers: str = ""  # a calculation's keys, where they are not in or beside its file
    problem_seed: int = 0  # of the problems that a folder of scenarios gives


@dataclass(frozen=True)
class MaskRule:
    fields: tuple[str, ...] = FIELDS
    protect_entities: tuple[str, ...] = ()
    protect_patterns: tuple[str, ...] = ()  # a unit in which one is found keeps its lemma visible everywhere
    visible_passages: tuple[str, ...] = ()  # patterns over a whole field; units that touch a match stay visible there


@dataclass(frozen=True)
class NumberRule:
    factor: str = "off"
    fields: tuple[str, ...] = FIELDS
    convert: Literal["quantities", "all"] = "quantities"  # "quantities" keeps years, dates, times and names


@dataclass(frozen=True)
class Case:
    name: str
    title: str = ""
    task: Literal["choice", "calculation", "free-text"] = "choice"
    published: str = ""  # its name among the published figures
    is_sample: bool = False  # bundled and model-written, and marked so in every result
    notes: tuple[str, ...] = ()  # caveats that every report repeats
    language: str = "en_core_web_sm"  # the spaCy pipeline
    data: Source = field(default_factory=Source)
    mask: MaskRule = field(default_factory=MaskRule)
    numbers: NumberRule = field(default_factory=NumberRule)
    quick: dict[str, Any] = field(default_factory=dict)  # where this case departs from a preset
    paper: dict[str, Any] = field(default_factory=dict)

    def as_dict(self) -> dict[str, Any]:
        return asdict(self)


def case_names() -> list[str]:
    return [name for name in resources("data/cases", "*.toml") if name != OWN_DATA_CASE]


def load_case(name: str, data: str | None = None) -> Case:
    """The case called `name`, on the user's `data` if given; a new name then starts a study of their own."""
    if not re.fullmatch(r"\w[\w.+-]*", name) or name.endswith(".sqlite"):
        raise InputError(f"{name!r} can't name a case: use letters, digits, '-', '_' and '.'.")
    files = resources("data/cases", "*.toml")
    base = name if name in files else name.removesuffix(SAMPLE_SUFFIX)
    if base not in files and not data:
        raise InputError(f"{unknown('case', name, case_names())} For your own questions, add --data FILE.")
    path = files.get(base) or files[_case_for(str(data))]
    try:
        case = case_from_dict({**tomllib.loads(path.read_text(encoding="utf-8-sig")), "name": name})
    except (tomllib.TOMLDecodeError, UnicodeDecodeError, InputError) as error:
        raise InputError(f"{path}: {error}") from None
    if data:
        source = Source(file=data, context=case.data.context)
        return replace(case, title=name, data=source, published="", is_sample=False)
    if base == name:
        return case
    if not case.data.sample:
        raise InputError(f"The case {base!r} has no bundled sample.")
    source = Source(file=case.data.sample, context=case.data.context)
    return replace(case, title=f"Stand-in for {case.title}", data=source, published="", is_sample=True)


def _case_for(data: str) -> str:
    from helpers.datasets.problems.text_files import is_problem

    return OWN_PROBLEM_CASE if is_problem(user_path(data)) else OWN_DATA_CASE


def case_from_dict(values: Mapping[str, Any]) -> Case:
    sections = {"data": Source, "mask": MaskRule, "numbers": NumberRule}
    built = {name: _build(kind, values.get(name, {}), f"[{name}] key") for name, kind in sections.items()}
    case: Case = _build(Case, {**values, **built}, "key")
    for name in (*case.mask.fields, *case.numbers.fields):
        if name not in FIELDS:
            raise unknown("field", name, FIELDS)
    for pattern in (*case.mask.protect_patterns, *case.mask.visible_passages):
        try:
            re.compile(pattern)
        except re.error as error:
            raise InputError(f"{pattern!r} is no regular expression: {error}.") from None
    number_factor(case.numbers.factor)
    return case


def number_factor(factor: object) -> Decimal | None:
    """The exact factor that `--numbers` or a case gives, or None for "off"."""
    if str(factor).lower() == "off":
        return None
    try:
        exact = Decimal(str(factor))
    except InvalidOperation:
        exact = Decimal(0)
    if not exact.is_finite() or exact <= 0:
        raise InputError(f"The number conversion is a positive factor such as 1.32, or 'off'; not {factor!r}.")
    return exact


def _build(kind: Any, values: object, what: str) -> Any:
    if not isinstance(values, Mapping):
        raise InputError(f"Expected a table, not {values!r}.")
    types = {entry.name: entry.type for entry in fields(kind)}
    for name in values:
        if name not in types:
            raise unknown(what, name, types)
    return kind(**{name: _checked(name, value, types[name]) for name, value in values.items()})


def _checked(name: str, value: Any, expected: Any) -> Any:
    container = get_origin(expected) or expected
    if container is Literal:
        if value not in get_args(expected):
            raise unknown(name, value, get_args(expected))
        return value
    if container is tuple and isinstance(value, list):
        value = tuple(value)
    if name == "factor":
        value = str(value)
    if not isinstance(value, container):
        raise InputError(f"{name} should be a {'list' if container is tuple else container.__name__}, not {value!r}.")
    return value
