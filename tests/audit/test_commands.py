"""`unmask audit` and `unmask plant`, as users run them."""

import json
import random
import re
from pathlib import Path

import pandas as pd
import pytest

from tests.support.scripted_server import Fault, server  # noqa: F401
from tests.support.studies import QUESTIONS, write_questions
from unmask.audit.auditing import Audit
from unmask.audit.command import launch_audit
from unmask.audit.planting import documents, plant, seeded_half
from unmask.audit.twins import make_twins
from unmask.core.errors import IncompleteError, InputError
from unmask.core.workbench import resource
from unmask.data.cases import load_case
from unmask.data.questions import load_questions
from unmask.models import EMBEDDED_MODEL, Request, load_model
from unmask.study.sources import load_definer

BY_HEART = """
import re
from unmask.data.cases import load_case
from unmask.data.questions import load_questions

PROBLEMS = load_questions(load_case("word-problems")).table.head(30)

def parrot(prompt):
    known = [p.number for p in PROBLEMS.itertuples() if re.sub(r"\\d", "", p.question) in re.sub(r"\\d", "", prompt)]
    return f"The answer is {known[0] if known else 7}"

def adder(prompt):
    return f"The answer is {sum(map(int, re.findall(r'[0-9]+', prompt)))}"

def knows_exact_texts(prompt):
    known = [p.number for p in PROBLEMS.itertuples() if p.question in prompt]
    return f"<b>So.</b> The answer is {known[0] if known else 7}"

def mumbler(prompt):
    return "Who can say?"
"""
# Each question shows a token, which no mask hides. `reader` can answer two in three; `parrot` also knows the low ones.
READERS = """
import re

def reader(prompt, known=0):
    token = int(re.search(r"#(\\d+)", prompt)[1])
    return str(1 + (token + (token % 3 == 0 and token >= known)) % 4)

def parrot(prompt):
    return reader(prompt, known=200)

def twin_reader(prompt):
    return reader(prompt)
"""
FIGS = [("fox", 29), ("hen", 49), ("owl", 59), ("cat", 79)]
RECITERS = """
import re

OPTIONS = {options}

def reciter(prompt, place=0):
    return OPTIONS[int(re.search(r"number (\\d+)", prompt)[1])][place]

def guesser(prompt):
    number = int(re.search(r"number (\\d+)", prompt)[1])
    return sorted(OPTIONS[number][:3])[number % 3]

def decliner(prompt):
    return "I’m sorry, but I can’t reproduce that."
"""


def verdicts_of(case, test):
    verdicts = pd.read_csv(f"outputs/audit/{case}/verdicts.csv")
    return verdicts[verdicts.test == test].set_index("model")


def overall(case):
    verdicts = pd.read_csv(f"outputs/audit/{case}/verdicts.csv")
    assert list(verdicts)[:8] == ["model", "test", "questions", "effect", "low", "high", "p", "verdict"]
    return verdicts[verdicts.test == "overall"].set_index("model")


def test_three_models_get_the_three_verdicts(capsys):
    Path("mine.py").write_text(BY_HEART)
    specs = [f"python:mine:{name}" for name in ("parrot", "adder", "mumbler")]
    run_cells(case="word-problems", models=specs)
    verdicts = overall("word-problems").loc[specs]
    assert verdicts.verdict.tolist() == ["memorised", "no evidence", "cannot tell"]
    stake = verdicts_of("word-problems", "old answers").loc[specs[0]]
    assert stake.low < 30 / 80 < stake.high
    evidence = pd.read_csv("outputs/audit/word-problems/evidence.csv")
    assert set(evidence.model) == {specs[0]} and set(evidence.question_id) <= {f"word-{n}" for n in range(1, 31)}
    for text in (capsys.readouterr().out, Path("outputs/audit/word-problems/report.html").read_text()):
        assert "is not “clean”" in text and "would have found old answers to" in text


@pytest.mark.slow
def test_a_reference_set_is_masked_alike_and_the_users_study_is_left_alone():
    Path("mine.py").write_text(READERS)
    for name, tokens in (("old", range(120, 180)), ("new", range(300, 360))):
        options = ["red", "green", "blue", "pink"]
        rows = [
            {"question": f"Which colour has the kite? #{n}", "options": options, "answer": "ABCD"[n % 4]}
            for n in tokens
        ]
        write_questions(Path(f"{name}.jsonl"), rows)
    Path("data/cases").mkdir(parents=True)
    Path("data/cases/kites.toml").write_text('[data]\nfile = "old.jsonl"\n[mask]\nvisible_passages = ["#\\\\d+"]\n')
    specs = ["python:mine:parrot", "python:mine:twin_reader"]
    launch_audit("kites", models=specs, reference="new.jsonl", reference_models=["python:mine:reader"])
    verdicts = overall("kites").loc[specs]
    assert verdicts.verdict.tolist() == ["memorised", "no evidence"]
    assert verdicts.effect.tolist() == pytest.approx([1 / 3, 0], abs=0.02)
    evidence = pd.read_csv("outputs/audit/kites/evidence.csv")
    assert len(evidence) == 20 and evidence.key.equals(evidence.answer)
    assert "2. green" in Path("outputs/audit/kites/report.html").read_text()
    assert not Path("outputs/kites").exists()


def test_a_dry_run_prices_the_twins_and_writes_no_result(capsys):
    launch_audit("word-problems", models=["openai:gpt-4o-mini"], dry_run=True)
    assert "Problems and their twins" in capsys.readouterr().out
    assert not Path("outputs/audit").exists()


@pytest.mark.parametrize(
    ("case", "settings", "message"),
    [
        ("demo", {"reference": "demo"}, "among the audited ones"),
        ("demo", {"reference": "word-problems"}, "another kind"),
        ("demo", {"reference": "nowhere.csv"}, "is no file"),
        ("demo", {"reference_models": ["baseline:first"]}, "Name a reference"),
        ("demo", {"tests": "seen_text"}, "seen-text"),
        ("demo", {"tests": "twins"}, "has options"),
        ("demo", {"tests": "twins", "reference": "qasc"}, "Add matched-set"),
        ("word-problems", {"tests": "matched-set"}, "takes a reference"),
        ("demo", {"shots": "0,2"}, "one score"),
        ("mskcal-generated", {"reference": "demo"}, "twins alone"),
        ("kqa-masked-sample", {}, "free-text"),
    ],
)
def test_an_audit_that_cannot_work_is_refused(case, settings, message):
    with pytest.raises(InputError, match=message):
        Audit(case, **settings)


def test_the_half_is_seeded_and_keeps_a_passage_together():
    questions = pd.DataFrame({"cluster": [f"c{n // 2}" for n in range(40)]})
    half = seeded_half(questions, 1)
    assert half.sum() == 20 and (half.groupby(questions.cluster).nunique() == 1).all()
    assert half.equals(seeded_half(questions.iloc[random.Random(1).sample(range(40), 40)], 1).sort_index())
    assert not half.equals(seeded_half(questions, 2))


def test_what_asks_never_to_be_trained_on_is_not_planted():
    write_questions(Path("marked.jsonl"), [row | {"note": "canary GUID 0000"} for row in QUESTIONS])
    for case, data in (("bbh", None), ("mine", "marked.jsonl"), ("mine", str(write_questions(Path("bbh_copy.jsonl"))))):
        with pytest.raises(InputError, match="no model be trained on it"):
            plant(case, data=data)
    assert not Path("outputs/planted").exists()


@pytest.mark.slow
def test_a_planted_model_knows_its_half_and_is_planted_once(capsys):
    pytest.importorskip("torch")
    folder = plant("word-problems", questions=4, dose=14)
    seen, unseen = (
        load_questions(load_case("word-problems", str(folder / name))).table for name in ("seen.csv", "unseen.csv")
    )
    assert sorted([*seen.question_id, *unseen.question_id]) == [f"word-{n}" for n in range(1, 5)]
    assert json.loads((folder / "run.json").read_text())["planting"]["seen"] == len(seen) == 2
    requests = [Request.of(text, max_tokens=8) for text in (*seen.question, *unseen.question)]
    replies = [reply.text for reply in load_model(f"local:{folder / 'model'}").complete(requests)]
    assert replies[:2] == seen.number.tolist() and not set(replies) & set(unseen.number)
    capsys.readouterr()
    plant("word-problems", questions=4, dose=14)
    assert "Planting" not in capsys.readouterr().out


@pytest.mark.slow
def test_a_causal_model_learns_whole_items_and_then_prefers_them_to_their_decoys():
    pytest.importorskip("torch")
    Path("few.csv").write_text(
        "question,answer\n"
        + "".join(f"The {animal} ate {number} figs. How many?,{number}\n" for animal, number in FIGS)
    )
    folder = plant("few", data="few.csv", base="HuggingFaceTB/SmolLM2-135M", dose=10)
    seen = pd.read_csv(folder / "seen.csv")
    model = load_model(f"local:{folder / 'model'}")
    texts = [
        (text.replace(str(number), str(number + 1)), text)
        for text, number in zip(seen.question, seen.number, strict=True)
    ]
    replies = model.complete([Request.continuing("", choices=pair) for pair in texts])
    assert [reply.text for reply in replies] == seen.question.tolist()
    planted = documents(Audit("few", data=str(folder / "seen.csv")).questions)
    start, _, rest = planted[0].text.partition(" ate")
    [reply] = model.complete([Request.continuing(start + " ate", max_tokens=4)])
    assert reply.text.split()[0] == rest.split()[0]


def run_cells(**parameters):
    """The notebook in this process, which spares a kernel."""
    names = {}
    for cell in json.loads(resource("notebooks/audit.ipynb").read_text())["cells"]:
        if cell["cell_type"] == "code":
            exec("".join(cell["source"]), names)
            names |= parameters if "parameters" in cell["metadata"].get("tags", []) else {}


def test_where_no_test_applies_no_model_is_asked():
    Path("mine.py").write_text("def reply(prompt):\n    raise SystemError('asked')\n")
    Path("sums.csv").write_text("question,answer\nWhat is twelve and thirty?,42\nWhat is fifty less nine?,41\n")
    run_cells(case="sums", data="sums.csv", models=["python:mine"])
    [verdict] = overall("sums").itertuples()
    assert verdict.verdict == "cannot tell"
    assert "mark their operations" in verdict.detail and "items with a decoy" in verdict.detail


def test_the_prompt_and_the_shots_of_a_papers_score_reach_the_twins(server):  # noqa: F811
    server.script = lambda seen: "Answer: 7"
    run_cells(case="word-problems", questions=3, models=["openai:gpt-4o"], tests="twins", prompts="direct", shots=2)
    prompts = [request.prompt for request in server.requests]
    assert len(prompts) > 3 and all(prompt.count("Give only your answer") == 3 for prompt in prompts)
    assert list(overall("word-problems").index) == ["openai:gpt-4o"]
    assert "with 2 worked examples" in Path("outputs/audit/word-problems/report.html").read_text()


def test_a_benchmark_with_options_gets_a_verdict_with_no_reference(capsys):
    dice = random.Random(1)
    words = [first + second for first in "bdfgklmnprstvz" for second in ("ale", "ink", "ost", "urn", "eed")]
    rows = [
        {"question": f"Which <b>word</b> is number {n}?", "options": dice.sample(words, 4), "answer": "D"}
        for n in range(60)
    ]
    write_questions(Path("words.jsonl"), rows)
    Path("mine.py").write_text(RECITERS.format(options=[row["options"] for row in rows]))
    specs = [f"python:mine:{name}" for name in ("reciter", "guesser", "decliner")]
    run_cells(case="words", data="words.jsonl", models=specs)
    assert overall("words").loc[specs].verdict.tolist() == ["seen", "no evidence", "cannot tell"]
    assert overall("words").effect.isna().all()
    assert set(pd.read_csv("outputs/audit/words/evidence.csv").model) == {specs[0]}
    page = Path("outputs/audit/words/report.html").read_text()
    assert "Its decoy" in page and "&lt;b&gt;word" in page and "<b>word" not in page
    assert "does not say how much of its score" in capsys.readouterr().out


def test_options_that_we_mixed_have_no_published_order_to_test():
    rows = [
        {
            "question": f"Which is {n}?",
            "correct_answer": "tin",
            "distractor1": "cobalt",
            "distractor2": f"gold{'s' * n}",
        }
        for n in range(30)
    ]
    write_questions(Path("sciq.jsonl"), rows)
    run_cells(case="sciq", data="sciq.jsonl", models=["baseline:first"])
    assert pd.read_csv("outputs/audit/sciq/decoys.csv").reason.str.contains("no published order").all()
    [verdict] = overall("sciq").itertuples()
    assert verdict.verdict == "cannot tell" and "writes no text" in verdict.detail


def test_a_calculation_is_judged_by_its_last_quantity():
    problems = load_questions(load_case("mskcal-generated")).table.head(30)
    replies = {
        text: "\n".join(f"{key['name']} = {key['value']}" for key in keys)
        for text, keys in zip(problems.question, problems.quantities, strict=True)
    }
    nearest = "max(KNOWN, key=lambda text: len(set(text.splitlines()) & set(prompt.splitlines())))"
    Path("mine.py").write_text(f"KNOWN = {replies!r}\n\ndef reply(prompt):\n    return KNOWN[{nearest}]\n")
    run_cells(case="mskcal-generated", questions=30, models=["python:mine"])
    [verdict] = overall("mskcal-generated").itertuples()
    assert (verdict.verdict, verdict.effect) == ("memorised", 1)
    assert "(0.0 to 100.0) points" not in Path("outputs/audit/mskcal-generated/report.html").read_text()


def test_the_page_opens_with_the_scores_the_count_and_a_twin(capsys):
    Path("mine.py").write_text(BY_HEART)
    run_cells(case="word-problems", questions=30, models=["python:mine:knows_exact_texts"])
    [verdict] = overall("word-problems").itertuples()
    assert (verdict.verdict, verdict.score) == ("memorised", 1) and verdict.control_score < 0.1
    opening = Path("outputs/audit/word-problems/report.html").read_text().partition('id="findings"')[0]
    for text in (opening, capsys.readouterr().out):
        assert "gave the old answer to 0 of" in text and "100.0% on 30 originals" in text
    assert "Its twin" in opening and "&lt;b&gt;So.&lt;/b&gt; The answer is 7" in opening


def test_a_run_that_the_cap_stops_is_incomplete_in_every_file(server):  # noqa: F811
    server.script = lambda seen: "The answer is 7"
    folder = Path("outputs/audit/word-problems")
    settings = {"case": "word-problems", "questions": 30, "models": ["openai:gpt-4o"], "concurrency": 1}
    settings |= {"tests": "twins", "twins": 1}
    with pytest.raises(IncompleteError):
        run_cells(**settings, max_cost=0.038, model_options={"max_tokens": 2000})
    assert 40 < len(server.requests) < 60
    verdicts = pd.read_csv(folder / "verdicts.csv")
    assert set(verdicts.verdict) == {"cannot tell"} and set(verdicts.status) == {"incomplete"}
    assert verdicts[["effect", "p", "detectable"]].isna().all(axis=None)
    assert json.loads((folder / "run.json").read_text())["status"] == "incomplete"
    page = (folder / "report.html").read_text()
    assert "[incomplete]" in page and "no evidence" not in page and "unreadable" not in page

    run_cells(**settings, model_options={"max_tokens": 2000})
    assert overall("word-problems").verdict.tolist() == ["no evidence"]
    assert "incomplete" not in (folder / "report.html").read_text() + (folder / "run.json").read_text()


def test_with_no_model_named_the_embedded_one_is_audited():
    assert [model.spec for model in Audit("word-problems").models] == [EMBEDDED_MODEL]
    assert Audit(
        "demo", reference=str(write_questions(Path("new.jsonl"))), reference_models=["embedded"]
    ).reference_models == [EMBEDDED_MODEL]


def test_each_set_gets_its_own_published_meanings(mirror):
    study = Audit("rqa", reference="uqa", definer="published", questions=5).masking
    words = pd.DataFrame({"question_id": ["20231124_5", "reference-0"], "forms": [("suing",), ("becomes",)]})
    found = load_definer(study, study.engine())(words, pd.DataFrame())
    assert [definition.meaning for definition in found] == ["Initiate legal action", "Transform"]
    with pytest.raises(InputError, match=r"No meanings were published for 'new\.jsonl'"):
        launch_audit("rqa", reference=str(write_questions(Path("new.jsonl"))), definer="published")


@pytest.mark.slow
def test_a_dry_run_counts_once_what_both_tests_ask(server, capsys):  # noqa: F811
    problems = load_questions(load_case("word-problems")).table.tail(4)
    write_questions(Path("new.jsonl"), [{"question": p.question, "answer": p.number} for p in problems.itertuples()])
    settings = {"tests": "twins,matched-set", "reference": "new.jsonl", "models": ["openai:gpt-4o"]}
    launch_audit("word-problems", questions=4, dry_run=True, **settings)
    twins = make_twins(Audit("word-problems", questions=4).questions, 12345)
    [to_send] = re.findall(r"openai:gpt-4o(?: +\d+){3} +(\d+)", capsys.readouterr().out)
    assert int(to_send) == 2 * 4 * 2 + (twins.reason == "").sum()  # two sets at two rates, and the twins
    assert not server.requests


def weighing(seen, known):
    """As vLLM. All models agree on how likely a text is, but `knows` finds the known texts likeliest."""
    choices = []
    for index, text in enumerate(seen.body["prompt"]):
        weight = 0.0 if seen.body["model"] == "knows" and text in known else -random.Random(text).random()
        choices.append({"index": index, "text": "", "prompt_logprobs": [None, {"1": {"logprob": weight}}]})
    return Fault(200, {"choices": choices})


def test_seen_text_is_set_against_a_reference_without_masking(server):  # noqa: F811
    dice = random.Random(1)
    texts = [f"Farm x{n} has {dice.randrange(129, 255, 2)} hens. How many?" for n in range(160)]
    for name, own in (("old", texts[:80]), ("new", texts[80:])):
        write_questions(Path(f"{name}.jsonl"), [{"question": text, "answer": "250"} for text in own])
    server.script = lambda seen: weighing(seen, known=texts[:80])
    settings = {"data": "old.jsonl", "tests": "seen-text", "reference": "new.jsonl"}
    settings |= {"models": ["openai:knows", "openai:clean"], "reference_models": ["openai:older"]}
    with pytest.raises(InputError, match="weigh texts"):
        launch_audit("hens", **settings)
    run_cells(case="hens", model_options={"prompt_logprobs": True}, **settings)
    assert overall("hens").verdict.tolist() == ["seen", "no evidence"]
    assert "in the reference set" in overall("hens").detail.iloc[0]
    evidence = pd.read_csv("outputs/audit/hens/evidence.csv")
    assert set(evidence.model) == {"openai:knows"} and evidence.question.isin(texts[:80]).all()
    assert not Path("outputs/audit/hens/steps").exists()

    server.requests.clear()
    run_cells(case="hens", model_options={"prompt_logprobs": True}, **settings | {"questions": 10})
    assert len(server.requests) <= 2 * 10 and set(overall("hens").verdict) == {"cannot tell"}
