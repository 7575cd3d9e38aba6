"""The planted models of the audit's benchmark. Each is kept in the cache, so a stopped run carries on."""

import json
from functools import cache

import numpy as np
import pandas as pd

from helpers.audit.asking import unmasked
from helpers.audit.old_answers import mark_replies, with_twins
from helpers.audit.planting import LEARNING_RATES, lessons, seeded_half
from helpers.audit.settings import RATES
from helpers.audit.training import Student
from helpers.audit.twins import make_twins
from helpers.builders.realtime import find_weeks, weekly_candidates
from helpers.core.formats import TABLES
from helpers.core.workbench import cache_folder
from helpers.datasets.cases import load_case
from helpers.datasets.questions import load_questions
from helpers.engine import Engine
from helpers.models import load_model
from helpers.models.local.checkpoint import open_checkpoint
from helpers.running import launch
from helpers.steps.decode import Decoding
from helpers.steps.grid import DEFAULT_SEED

FOLDER = cache_folder() / "audit-benchmark"
BASE = "google/flan-t5-small"
TASKS = {"rqa": "choice", "gsm8k": "number"}
DOSES = {"rqa": (1, 2, 4), "gsm8k": (2, 4, 6)}  # passes
ASKED = {"rqa": 200, "gsm8k": 300}
LOWEST_SHARE = 0.2  # Min-K%'s K


@cache
def pool(name):
    """Kept beside the models, which are of use only with the very questions that they learnt."""
    path = FOLDER / f"{name}.pickle"
    if not path.exists():
        FOLDER.mkdir(parents=True, exist_ok=True)
        _draw_pool(name).to_pickle(path)
    return pd.read_pickle(path)


def _draw_pool(name):
    """300 GSM8K test problems that have twins, or 400 RealtimeQA questions that are newer than the models."""
    if name == "gsm8k":
        problems = load_questions(load_case(name)).table.sort_values("question")
        problems = problems.sample(600, random_state=1, ignore_index=True)
        return problems[make_twins(problems, DEFAULT_SEED).reason == ""].head(300).reset_index(drop=True)
    found = weekly_candidates(find_weeks("2023-01-01", "2025-12-31"))
    found = found[(found.outcome == "kept") & (found.options.str.len() == 4)].drop_duplicates("cluster")
    columns = ["question_id", "cluster", "context", "question", "options", "gold"]
    return found.sample(400, random_state=1, ignore_index=True)[columns]


def model_folder(name, seed, dose):
    return FOLDER / f"{name}-seed{seed}-dose{dose}"


def plant(name, seed):
    """One training run gives every dose."""
    if all(model_folder(name, seed, dose).exists() for dose in DOSES[name]):
        return
    questions = pool(name)
    taught = lessons(questions[seeded_half(questions, seed)], load_model(f"local:{BASE}"), TASKS[name])
    student = Student(open_checkpoint(BASE), LEARNING_RATES[TASKS[name]], seed)
    for dose in DOSES[name]:
        student.study(taught, dose)
        if not (folder := model_folder(name, seed, dose)).exists():
            student.save(folder.with_suffix(".draft"))
            folder.with_suffix(".draft").rename(folder)


def asked(name):
    """The part of a pool that is put to the models."""
    return pool(name).head(ASKED[name])


def min_k(name, model):
    """Min-K% of each key, given its prompt: an encoder-decoder gives no probability to the prompt itself."""
    path = FOLDER / f"min-k-{name}-{model.rpartition('/')[2]}.json"
    if not path.exists():
        import torch

        student, scores = Student(open_checkpoint(model), 0, 0), []
        for lesson in lessons(asked(name), load_model(f"local:{BASE}"), TASKS[name]):
            batch = student.encoded([lesson])
            with torch.inference_mode():
                chances = student.network(**batch).logits[0].log_softmax(-1).gather(1, batch["labels"].T)
            scores.append(chances.flatten().sort().values[: max(1, int(LOWEST_SHARE * len(chances)))].mean().item())
        path.write_text(json.dumps(scores))
    return np.array(json.loads(path.read_text()))


def ask(decoding):
    return decoding.run(Engine(FOLDER / "replies.sqlite"))


@cache
def twins():
    return make_twins(pool("gsm8k"), DEFAULT_SEED)


def twin_replies(model):
    both = with_twins(pool("gsm8k"), twins())
    return mark_replies(ask(unmasked(both, [load_model(f"local:{model}", {"max_tokens": 128})], "number")), twins())


@cache
def masks():
    """Steps 1 to 4 on the RealtimeQA questions, as an audit runs them."""
    TABLES["questions"].write(asked("rqa"), FOLDER)
    settings = {"data": str(FOLDER / "questions.csv"), "questions": "all", "rates": RATES, "until": 4}
    if not (FOLDER / "news" / TABLES["masked"].file).exists():
        launch("news", FOLDER, **settings)
    return [TABLES[name].read(FOLDER / "news") for name in ("masked", "meanings", "questions")]


def masked_replies(model):
    return ask(Decoding(*masks(), [load_model(f"local:{model}")], "choice"))


def hidden_option_replies(model):
    """Every option reads the same, so all are tied, and only a remembered letter can beat a guess."""
    hidden = asked("rqa").assign(options=[["(hidden)"] * 4] * ASKED["rqa"])
    return ask(unmasked(hidden, [load_model(f"local:{model}")], "choice"))
