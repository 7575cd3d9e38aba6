"""The data and scoring of masked.yaml, Unmask's masked questions as a task for lm-evaluation-harness."""

import sys
from pathlib import Path

import datasets

HERE = Path(__file__).parent
sys.path.insert(0, str(HERE))  # The harness loads this file by its path.

from unmask_reader.marking import is_right  # noqa: E402


def load(**_):
    return datasets.load_dataset("json", data_files={"test": str(HERE / "questions.jsonl")})


def score(doc, results):
    return {doc["point"]: float(is_right(results[0], doc))}
