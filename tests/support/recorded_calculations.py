"""The 165 recorded MskCal replies, the 30 of them that are held out, and the labels of those 30."""

from pathlib import Path

import pandas as pd

from helpers.core.files import fingerprint
from helpers.core.workbench import resource
from helpers.datasets.problems.keys import read_keys

KEYS = read_keys(enumerate(resource("data/answers/mskcal.txt").read_text(encoding="utf-8").splitlines()), "keys")
REPLY_KEY = ["case", "model", "rate", "trial"]
HELD_OUT, SEED = 30, 12345


def recorded_replies(mirror):
    """The draw rests on each row's key alone, and never on its text."""
    replies = pd.read_csv(Path(mirror) / "reference" / "mskcal_replies.csv.gz")
    lots = pd.Series([fingerprint("held out", SEED, *key) for key in replies[REPLY_KEY].to_numpy().tolist()])
    return replies.assign(held_out=replies.index.isin(lots.sort_values().index[:HELD_OUT]))
