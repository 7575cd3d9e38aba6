import tomllib

import pandas as pd
import pytest

from helpers.core.errors import InputError
from helpers.core.workbench import resources
from helpers.datasets.cases import load_case
from helpers.datasets.questions import load_questions
from helpers.steps.define import gives_away, list_words
from helpers.steps.definers.embedded import embedded_meanings
from helpers.steps.leaks import contains_unit
from helpers.steps.tokenize import tokenize

COLUMNS = ["question_id", "lemma", "text", "pos", "entity"]


def define(*words):
    """The meanings of one question's words, each given as (text, pos) or (text, pos, entity)."""
    rows = [("q", text.lower(), text, pos, "".join(entity)) for text, pos, *entity in words]
    return embedded_meanings(pd.DataFrame(rows, columns=COLUMNS))


def words_of(name, count):
    case = load_case(name)
    questions = load_questions(case).table.head(count)
    return list_words(tokenize(questions, case))


@pytest.fixture(scope="module")
def demo_words():
    words = words_of("demo", 15)
    return words.assign(meaning=embedded_meanings(words))


def assert_covered_without_leaks(words):
    assert (words.meaning != "").mean() >= 0.95
    assert not [word.lemma for word in words.itertuples() if gives_away(word.meaning, word.forms)]
    lemmas = words.groupby("question_id").lemma.agg(list)
    leaks = [
        any(contains_unit(word.meaning, other) for other in lemmas[word.question_id]) for word in words.itertuples()
    ]
    assert sum(leaks) / len(words) < 0.05


def test_the_sample_is_covered_without_leaks(demo_words):
    assert_covered_without_leaks(demo_words)


@pytest.mark.parametrize("name", ["rqa", "uqa", "aqua-case3"])
def test_real_questions_are_covered_without_leaks(mirror, name):
    words = words_of(name, 15)
    assert_covered_without_leaks(words.assign(meaning=embedded_meanings(words)))


def test_meanings_depend_on_neither_row_order_nor_other_questions(demo_words):
    some = demo_words[demo_words.question_id.isin(demo_words.question_id.unique()[1::4])].sample(frac=1, random_state=0)
    assert embedded_meanings(some) == list(some.meaning)


@pytest.mark.parametrize(
    ("word", "meaning"),
    [
        (("lawsuit", "NOUN"), "legal action"),
        (("tornado", "NOUN"), "destructive event"),  # not among the examples
        (("stroll", "VERB"), "move on foot"),  # nor this
        (("Egypt", "PROPN", "GPE"), "country"),
        (("Mexico City", "PROPN", "GPE"), "urban settlement"),
        (("the University of Varn", "PROPN", "ORG"), "educational institution"),
        (("Varnholm", "PROPN", "GPE"), "place"),
        (("Ilse Varn", "PROPN", "PERSON"), "person"),
        (("Varn", "PROPN", "A_LABEL_OF_ANOTHER_PIPELINE"), "name"),
        (("Varn", "PROPN"), "name"),
        (("x", "NOUN"), "letter or symbol"),
    ],
)
def test_a_meaning_is_a_higher_concept(word, meaning):
    assert define(word) == [meaning]


def test_a_wording_that_shows_another_word_of_the_question_gives_way():
    assert define(("lawsuit", "NOUN"), ("legal", "ADJ"))[0] == "court proceeding"


def test_no_words_need_no_model():
    assert embedded_meanings(pd.DataFrame(columns=COLUMNS)) == []


def test_every_shipped_concept_has_a_second_wording():
    tables = [tomllib.loads(path.read_text(encoding="utf-8")) for path in resources("data/concepts", "*.toml").values()]
    keys = [
        key
        for table in tables
        for name, value in table.items()
        for key in (value if isinstance(value, dict) else [name])
    ]
    assert len(keys) > 500
    assert not [key for key in keys if len(set(key.split(" | "))) != 2]


def test_a_workbench_may_have_its_own_concepts(tmp_path):
    (tmp_path / "data/concepts").mkdir(parents=True)
    (tmp_path / "data/concepts/nouns.toml").write_text('"courtroom drama" = "lawsuit trial"', encoding="utf-8-sig")
    assert define(("lawsuit", "NOUN"), ("photosynthesis", "NOUN")) == ["courtroom drama", ""]


@pytest.mark.parametrize("text", ["", "no toml", '"fruit" = ["apple"]', '" | " = "apple"'])
def test_a_broken_concept_file_is_named(tmp_path, text):
    (tmp_path / "data/concepts").mkdir(parents=True)
    (tmp_path / "data/concepts/nouns.toml").write_text(text)
    with pytest.raises(InputError, match=r"nouns\.toml"):
        define(("lawsuit", "NOUN"))
