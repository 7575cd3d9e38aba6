"""Unmask's masked questions as an inspect_ai task. In this folder: inspect eval masked.py --model MODEL"""

import json
from pathlib import Path

from inspect_ai import Task, task
from inspect_ai.dataset import Sample
from inspect_ai.model import GenerateConfig
from inspect_ai.scorer import CORRECT, INCORRECT, Score, accuracy, grouped, scorer
from unmask_reader.marking import is_right


@scorer(metrics=[grouped(accuracy(), "point", all=False)])
def as_unmask_reads():
    async def score(state, target):
        is_whole = state.output.stop_reason == "stop"
        return Score(value=CORRECT if is_whole and is_right(state.output.completion, state.metadata) else INCORRECT)

    return score


@task
def masked():
    with Path(__file__).with_name("questions.jsonl").open(encoding="utf-8") as lines:
        samples = [Sample(row.pop("prompt"), target=row["key"], metadata=row) for row in map(json.loads, lines)]
    return Task(samples, scorer=as_unmask_reads(), config=GenerateConfig(temperature=0, max_tokens=2048))
