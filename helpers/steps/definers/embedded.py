"""Meanings with no server: a small embedding model picks, for each word, one of the concepts in data/concepts/."""

import re
from dataclasses import dataclass
from functools import cache
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from helpers.core.errors import InputError
from helpers.core.files import fingerprint, whole_file
from helpers.core.text import read_toml
from helpers.core.workbench import cache_folder, resource
from helpers.models.local import embeddings
from helpers.steps.leaks import contains_unit, shows_word

_FILES = {"NOUN": "nouns", "VERB": "verbs", "ADJ": "adjectives", "ADV": "adverbs"}
# A word is embedded behind one of these, which tells the model its part of speech.
_LEAD_INS = {"NOUN": "the ", "VERB": "to ", "ADJ": "very ", "ADV": ""}
# A concept's score adds up cosines. These figures were chosen on the RQA questions alone.
_NEAREST_EXAMPLE_WEIGHT = 0.3
_ALL_EXAMPLES_WEIGHT = 0.7
_WORDING_WEIGHT = 0.3
_OTHER_WORD_PENALTY = 0.3
_CLOSE_ENOUGH_FOR_A_NAME = 0.85
_CLOSE_ENOUGH = 0.5
_CANDIDATES = 8
_NAME = ("name", "proper noun")
_SYMBOL = ("letter or symbol", "short label")

Wordings = tuple[str, ...]
Entries = tuple[tuple[Wordings, tuple[str, ...]], ...]  # each concept's wordings and examples


@dataclass(frozen=True)
class _Concepts:
    wordings: list[Wordings]
    examples: np.ndarray  # the vectors of all the concepts' examples, one concept after another
    starts: np.ndarray  # where each concept's examples start
    centres: np.ndarray  # of each concept's examples
    labels: np.ndarray  # the vectors of the wordings

    def ranked(self, word: np.ndarray, close_enough: float) -> list[tuple[float, Wordings]]:
        """The best concepts, with their scores, of those that have an example close enough to the word."""
        nearest = np.maximum.reduceat(self.examples @ word, self.starts)
        scores = (
            _NEAREST_EXAMPLE_WEIGHT * nearest
            + _WORDING_WEIGHT * (self.labels @ word)
            + _ALL_EXAMPLES_WEIGHT * (self.centres @ word)
        )
        order = np.argsort(-scores, kind="stable")
        return [(scores[index], self.wordings[index]) for index in order[nearest[order] >= close_enough][:_CANDIDATES]]


def embedded_meanings(words: pd.DataFrame) -> list[str]:
    """A higher-level concept for each row of question_id, lemma, text, pos and entity; "" if none fits."""
    if words.empty:
        return []
    book = _ConceptBook()
    question_words = words.groupby("question_id").lemma.agg(list).to_dict()
    vectors = embeddings.embed([_LEAD_INS.get(word.pos, "the ") + word.lemma for word in words.itertuples()])
    return [
        _choose(book.candidates(word, vector), word, question_words[word.question_id])
        for word, vector in zip(words.itertuples(), vectors, strict=True)
    ]


def _choose(candidates: list[tuple[float, Wordings]], word: Any, question_words: list[str]) -> str:
    """Never a wording that shows the word; one that shows another of the question's only if the rest are far worse."""
    forms = {word.lemma, word.text, *getattr(word, "forms", ())}
    best, best_score = "", -np.inf
    for score, wordings in candidates:
        for wording in wordings:
            if score > best_score and not any(shows_word(wording, form) for form in forms):
                net = score - _OTHER_WORD_PENALTY * any(contains_unit(wording, other) for other in question_words)
                if net > best_score:
                    best, best_score = wording, net
    return best


class _ConceptBook:
    """The concepts of each part of speech and each kind of entity."""

    def __init__(self) -> None:
        self._by_pos = {pos: _embedded(_entries(*_read(name)), _LEAD_INS[pos]) for pos, name in _FILES.items()}
        path, labels = _read("names")
        entries = {label: _entries(path, table) for label, table in labels.items()}
        self._general = {label: own[0][0] for label, own in entries.items()}
        self._known_names = {
            (label, example.casefold()): wordings
            for label, own in entries.items()
            for wordings, examples in own[1:]
            for example in examples
        }

    def candidates(self, word: Any, vector: np.ndarray) -> list[tuple[float, Wordings]]:
        """Concepts with their scores, best first."""
        if label := word.entity or ("CARDINAL" if word.pos == "NUM" else ""):
            # Names are matched by their letters: to the embedding model, Denver is much like Colorado.
            found = filter(None, (self._known_names.get((label, head)) for head in _heads(word.lemma)))
            return [(0.0, wordings) for wordings in (*islice(found, 1), self._general.get(label, _NAME))]
        if len(word.lemma) < 2:
            return [(0.0, _SYMBOL)]
        if word.pos in self._by_pos:
            return self._by_pos[word.pos].ranked(vector, _CLOSE_ENOUGH)
        return [*self._by_pos["NOUN"].ranked(vector, _CLOSE_ENOUGH_FOR_A_NAME), (0.0, _NAME)]


def _heads(name: str) -> list[str]:
    """The name, then ever shorter ends of its main part, which is "Yale University" or "University (of York)"."""
    name = name.casefold().removeprefix("the ")
    main = re.split(r",| of | for | at ", name)[0].split()
    return [name, *(" ".join(main[start:]) for start in range(len(main)))]


def _read(name: str) -> tuple[Path, dict[str, Any]]:
    path = resource(f"data/concepts/{name}.toml")
    return path, read_toml(path, "Mend it, or delete it to use the shipped one.")


def _entries(path: Path, table: object) -> Entries:
    """A concept without examples is its own."""
    if not (
        isinstance(table, dict) and table and all(key.strip(" |") and isinstance(table[key], str) for key in table)
    ):
        raise InputError(f'{path} needs lines such as "legal action | court proceeding" = "lawsuit trial appeal".')
    entries = []
    for key, examples in table.items():
        wordings = tuple(filter(None, map(str.strip, key.split("|"))))
        entries.append((wordings, tuple(example.replace("_", " ") for example in examples.split()) or wordings))
    return tuple(entries)


@cache
def _embedded(entries: Entries, lead_in: str) -> _Concepts:
    vectors = _kept_vectors([lead_in + example for _, examples in entries for example in examples])
    starts = np.cumsum([0, *(len(examples) for _, examples in entries[:-1])])
    centres = np.add.reduceat(vectors, starts)
    centres /= np.linalg.norm(centres, axis=1, keepdims=True)
    labels = _kept_vectors([", ".join(wordings) for wordings, _ in entries])
    return _Concepts([wordings for wordings, _ in entries], vectors, starts, centres, labels)


def _kept_vectors(texts: list[str]) -> np.ndarray:
    """The examples are the same in every run, and embedding them takes as long as a small study's own words."""
    path = cache_folder() / "concepts" / f"{fingerprint(texts, embeddings.identity())}.npy"
    if not path.is_file():
        with whole_file(path) as draft:
            np.save(draft, embeddings.embed(texts))
    return np.load(path)
