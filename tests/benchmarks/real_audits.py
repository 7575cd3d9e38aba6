"""Audits real models with a known history through the real commands, and prints the table of docs/audit-results.md.

Replies are stored in the outputs, so a stopped run carries on.
"""

import argparse
import subprocess
import sys
from pathlib import Path

import pandas as pd

from tests.benchmarks._tables import print_table
from tests.benchmarks._text_draws import false_alarms
from unmask.audit.verdicts import NO_EVIDENCE, OVERALL

OLMO = "allenai/OLMo-2-0425-1B-Instruct"
FLAN, SMALL_FLAN = "google/flan-t5-base", "google/flan-t5-small"
SMOL, GPT2 = "HuggingFaceTB/SmolLM2-135M", "openai-community/gpt2"
NEWS = "fresh-rqa"
EIGHT_BITS = "--model-option precision=int8 --model-option num_ctx=1024"
SOLVING = f"--twins 1 --prompt brief --shots 2 --questions 200 {EIGHT_BITS}"
ANSWERING = "--twins 1 --questions 200 --model-option max_tokens=96"  # Its working often goes round in circles.
# Rate 40 would double the time, and no model that is older than GSM8K can solve it, to serve as a reference model.
MATCHED = "--reference gsm8k --rates 0"
TEXT = "--tests seen-text --questions"
WEIGHED_AGAINST_TEST_SPLIT = f"{TEXT} 400 --reference gsm8k --reference-model local:{GPT2}"
# The model, the case, whether the model is known to have been trained on it, and the command's other flags.
AUDITS = [
    (OLMO, "gsm8k-train", "trained on it", WEIGHED_AGAINST_TEST_SPLIT),
    (OLMO, "gsm8k-train", "trained on it", f"{TEXT} 400"),
    (OLMO, "gsm8k", "not trained on it", f"{TEXT} 400"),
    (OLMO, "gsm8k-train", "trained on it", f"--tests twins,matched-set {SOLVING} {MATCHED}"),
    (OLMO, "gsm8k", "not trained on it", f"--tests twins {SOLVING}"),
    (OLMO, "gsm8k", "not trained on it", f"{TEXT} 150 {EIGHT_BITS}"),
    (OLMO, NEWS, "newer than the model", f"{TEXT} 100"),
    (OLMO, "mmlu-redux", "unknown", "--questions 171"),
    (SMALL_FLAN, "gsm8k-train", "trained on it", f"{ANSWERING} {MATCHED}"),
    (SMALL_FLAN, "gsm8k", "not trained on it", ANSWERING),
    (FLAN, "qasc", "trained on some", "--questions 200 --reference rqa --rates 0"),
    (SMOL, "gsm8k-train", "unknown", f"{TEXT} 150"),
    (SMOL, "gsm8k", "unknown", f"{TEXT} 150"),
]


def unmask(outputs, *words):
    subprocess.run(
        [Path(sys.executable).with_name("unmask"), *words, "--outputs", outputs], check=True, stdout=sys.stderr
    )


def audited(outputs, model, case, history, flags):
    data = []
    if case == NEWS:
        unmask(outputs, "build", "rqa", "--start", "2025-06-01", "--end", "2025-12-31", "--no-check")
        data = ["--data", outputs / "built" / NEWS / "questions.csv"]
    unmask(outputs, "audit", case, *data, "--model", f"local:{model}", *flags.split())
    verdicts = pd.read_csv(outputs / "audit" / case / "verdicts.csv")
    for test in verdicts[(verdicts.test != OVERALL) & (verdicts.questions > 0)].itertuples():
        yield {
            "Model": model.partition("/")[2] + (", int8" if EIGHT_BITS in flags else ""),
            "Data": case,
            "History": history,
            "Test": test.test,
            "Verdict": test.verdict,
            "Would have found": test.detectable if test.verdict == NO_EVIDENCE else None,
            "Measured": test.detail,
        }


def within_each_split(outputs):
    """Each of the splits that the first audit weighed is dealt into two, so that any alarm is false."""
    folder = outputs / "audit" / "gsm8k-train"
    marked, decoys = (pd.read_csv(folder / name) for name in ("continuations.csv", "decoys.csv"))
    for split, own in decoys.groupby(decoys.is_audited.map({True: "training", False: "test"})):
        yield {"Split": split} | false_alarms(marked, own, f"local:{OLMO}", f"local:{GPT2}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--outputs", type=Path, default=Path("outputs/real-audits"))
    parser.add_argument("--only", nargs="+", type=int, default=range(len(AUDITS)), help="places in AUDITS, from 0")
    args = parser.parse_args()
    rows = []
    for place in args.only:
        rows += audited(args.outputs, *AUDITS[place])
        if AUDITS[place][-1] == WEIGHED_AGAINST_TEST_SPLIT:
            print_table("False alarms against a reference", pd.DataFrame(within_each_split(args.outputs)))
    print_table("Real models", pd.DataFrame(rows))


if __name__ == "__main__":
    main()
