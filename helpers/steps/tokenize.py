"""Step 1: split each question into units, and decide which of them can be masked."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import pandas as pd

from helpers.core.errors import InputError
from helpers.core.formats import TABLES
from helpers.core.progress import progress
from helpers.datasets.cases import Case, MaskRule
from helpers.steps.fields import field_group, field_texts
from helpers.steps.language import load_pipeline
from helpers.steps.numbers import NUMBER

_HYPHENATED = re.compile(r"\b\w+(?:[-‐‑]\w+)+")
_ARTICLE_OR_POSSESSIVE = re.compile(r"^(?:[Tt]he|an?) (?=\S)|(?<=\S)['’]s?$")


@dataclass
class _Unit:
    field: str
    start: int
    end: int
    text: str
    lemma: str
    pos: str
    entity: str
    is_common: bool  # a stop word, which can share its spelling with a name: us and US, may and May

    def is_content(self, rule: MaskRule) -> bool:
        # The tagger calls "%" a noun and "=" a verb, but a sign is no word.
        is_named = rule.entities and bool(self.entity)
        return (is_named or self.pos in rule.parts_of_speech) and any(map(str.isalnum, self.text))


def tokenize(questions: pd.DataFrame, case: Case) -> pd.DataFrame:
    """One row for each unit: a word, a sign, a hyphenated word or a whole named entity."""
    pipeline = load_pipeline(case.language)
    rows = []
    for question in progress(questions.itertuples(), total=len(questions), label="Tokenizing", unit="questions"):
        texts = field_texts(question)
        # One batch a question, so that its tags can't depend on the rows round it.
        parsed = zip(texts, pipeline.pipe(texts.values()), strict=True)
        units = [unit for field, document in parsed for unit in _units(field, document)]
        _share_lemmas(units, case.mask)
        rows += [
            (question.question_id, unit.field, unit.start, unit.end, unit.text, unit.lemma, unit.pos, unit.entity, flag)
            for unit, flag in zip(units, _maskable(units, texts, case.mask), strict=True)
        ]
    tokens = pd.DataFrame(rows, columns=list(TABLES["tokens"].required))
    if not tokens["maskable"].any():
        raise InputError(
            f"No word of these questions can be masked, so every rate would give the same prompt. Check that "
            f"{case.language} tags parts of speech in their language, and what the case protects."
        )
    return tokens


def _units(field: str, document: Any) -> Iterator[_Unit]:
    for span in _whole_spans(document):
        entity = next((token.ent_type_ for token in span if token.ent_type_), "")
        is_common = len(span) == 1 and span[0].is_stop
        if entity or len(span) > 1 or span.root.pos_ == "PROPN":
            name = _ARTICLE_OR_POSSESSIVE.sub("", " ".join(span.text.split()))
            is_common = name.casefold() in document.vocab and document.vocab[name.casefold()].is_stop
            lemma = name if is_common and entity not in ("CARDINAL", "ORDINAL") else name.casefold()
        else:
            lemma = (span[0].lemma_ or span.text).casefold()
        yield _Unit(field, span.start_char, span.end_char, span.text, lemma, span.root.pos_, entity, is_common)


def _whole_spans(document: Any) -> Iterator[Any]:
    """Tokens, joined where an entity, a hyphenated word or a number runs across them."""
    matches = [match.span() for pattern in (_HYPHENATED, NUMBER) for match in pattern.finditer(document.text)]
    spans = [*document.ents, *(document.char_span(*match, alignment_mode="expand") for match in matches)]
    continues = {index for span in spans for index in range(span.start + 1, span.end)}
    starts = [index for index in range(len(document)) if index not in continues]
    for start, end in zip(starts, [*starts[1:], len(document)], strict=False):
        visible = [token.i for token in document[start:end] if not token.is_space]
        if visible:
            yield document[visible[0] : visible[-1] + 1]


def _share_lemmas(units: list[_Unit], rule: MaskRule) -> None:
    """Give one spelling one lemma. The tagger can read an option, which has no sentence round it, differently."""
    lemmas: dict[str, str] = {}
    for unit in units:
        if unit.is_content(rule):
            lemmas.setdefault(_spelling(unit), unit.lemma)
    for unit in units:
        unit.lemma = lemmas.get(_spelling(unit), unit.lemma)


def _spelling(unit: _Unit) -> str:
    return unit.text if unit.is_common else unit.text.casefold()


def _maskable(units: list[_Unit], texts: dict[str, str], rule: MaskRule) -> list[bool]:
    """A lemma is maskable at all of its occurrences or at none, outside the parts that the case leaves visible."""
    passages = {
        field: [match.span() for pattern in rule.visible_passages for match in re.finditer(pattern, text)]
        for field, text in texts.items()
    }
    exposed = [
        field_group(unit.field) in rule.fields
        and not any(unit.start < end and start < unit.end for start, end in passages[unit.field])
        for unit in units
    ]
    candidates = [unit for unit, is_exposed in zip(units, exposed, strict=True) if is_exposed]
    protected = {
        unit.lemma
        for unit in candidates
        if unit.entity in rule.protect_entities or any(re.search(p, unit.text) for p in rule.protect_patterns)
    }
    lemmas = {unit.lemma for unit in candidates if unit.is_content(rule)} - protected
    return [is_exposed and unit.lemma in lemmas for unit, is_exposed in zip(units, exposed, strict=True)]
