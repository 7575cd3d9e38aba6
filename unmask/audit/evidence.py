"""The questions and replies that let a reader check a verdict."""

from collections.abc import Sequence
from typing import Any

import pandas as pd

from unmask.audit import matched_set, old_answers, seen_text, twin_gap
from unmask.audit.auditing import Audit
from unmask.audit.verdicts import MEMORISED, SEEN, Finding

COLUMNS = [
    *("model", "test", "question_id", "question", "sign", "context", "options", "key", "reply", "answer"),
    *("twin", "twin_key", "twin_reply", "twin_answer", "decoy"),
]
_TELLING_LEAD = 0.5  # over the reference models, on one question


def list_examples(
    audit: Audit, marked: pd.DataFrame | None, scores: matched_set.Scores | None, decoys: pd.DataFrame | None
) -> pd.DataFrame:
    """A row for each model, test and question, the most telling first. Those that suggest memory have a `sign`."""
    rows: list[dict[str, Any]] = []
    if audit.replies:
        replies = _unmasked_replies(audit)
        if marked is not None:
            rows += _twin_examples(audit, marked, replies)
        if scores is not None:
            for model in audit.models:
                rows += _matched_examples(audit, model.spec, scores, replies)
    if decoys is not None:
        texts = decoys.loc[decoys["is_audited"], ["question_id", "text", "decoy"]]
        rows += _text_examples(audit.continuations.merge(texts, on="question_id"))
    return pd.DataFrame(rows, columns=COLUMNS, dtype=object).fillna("")


def evidence_table(examples: pd.DataFrame, judged: Sequence[Finding]) -> pd.DataFrame:
    """evidence.csv: the questions behind each verdict of `memorised` or `seen`."""
    alarms = [(finding.model, finding.test) for finding in judged if finding.verdict in (MEMORISED, SEEN)]
    is_alarm = examples.set_index(["model", "test"]).index.isin(alarms)
    return examples[is_alarm & (examples["sign"] != "")]


def _unmasked_replies(audit: Audit) -> dict[tuple[str, str], dict[str, str]]:
    """By model and question: the text of the reply, and the option or number that was read from it."""
    replies: dict[tuple[str, str], dict[str, str]] = {}
    for row in audit.all_replies().query("rate == 0 and trial == 1").itertuples():
        # A calculation has a row for each quantity, of which the last is its answer.
        found = replies.setdefault((row.model, row.question_id), {"reply": _whole_reply(row)})
        found["answer"] = "" if pd.isna(row.answer) else f"{float(row.answer):.12g}"
    return replies


def _whole_reply(row: Any) -> str:
    return "\n\n[Asked for its final answer:]\n".join(
        text for text in (row.reply, row.follow_up) if isinstance(text, str) and text
    )


def _twin_examples(
    audit: Audit, marked: pd.DataFrame, replies: dict[tuple[str, str], dict[str, str]]
) -> list[dict[str, Any]]:
    originals = audit.questions.set_index("question_id")["question"]
    ranked = marked.assign(fell=marked["original_right"] & ~marked["twin_right"])

    def example(twin: Any, test: str, sign: str) -> dict[str, Any]:
        to_twin = replies[twin.model, twin.twin_id]
        return {
            "model": twin.model,
            "test": test,
            "question_id": twin.question_id,
            "question": originals[twin.question_id],
            "sign": sign,
            "key": str(twin.old_key),
            **replies[twin.model, twin.question_id],
            "twin": twin.question,
            "twin_key": str(twin.key),
            "twin_reply": to_twin["reply"],
            "twin_answer": to_twin["answer"],
        }

    rows = []
    for twin in old_answers.first_twins(ranked).sort_values(["gave_old", "fell"], ascending=False).itertuples():
        sign = f"With {_changes(twin)}, it gives the old key, {twin.old_key}. The answer is now {twin.key}."
        rows.append(example(twin, old_answers.TEST, sign if twin.gave_old else ""))
    fair = twin_gap.fair_twins(ranked).sort_values("fell", ascending=False, kind="stable")
    for twin in fair.drop_duplicates(["model", "question_id"]).itertuples():
        sign = f"It solves the original, and fails with {_changes(twin)}."
        rows.append(example(twin, twin_gap.TEST, sign if twin.fell else ""))
    return rows


def _changes(twin: Any) -> str:
    pairs = zip(twin.new.split("; "), twin.old.split("; "), strict=True)
    return " and ".join(f"{new} for {old}" for new, old in pairs)


def _text_examples(items: pd.DataFrame) -> list[dict[str, Any]]:
    ranked = items.assign(is_sign=items["nearer"] == seen_text.PUBLISHED)
    return [
        {
            "model": item.model,
            "test": seen_text.TEST,
            "question_id": item.question_id,
            "question": item.text,
            "decoy": item.decoy,
            "reply": item.reply,
            "sign": "It comes nearer to the published text." if item.is_sign else "",
        }
        for item in ranked.sort_values("is_sign", ascending=False, kind="stable").itertuples()
    ]


def _matched_examples(
    audit: Audit, model: str, scores: matched_set.Scores, replies: dict[tuple[str, str], dict[str, str]]
) -> list[dict[str, Any]]:
    questions = audit.questions.set_index("question_id")
    level = scores.level.loc[questions.index]
    own = level[model]
    others = level[[name for name in audit.reference_models if name != model]].mean(axis=1)
    rows = []
    for name, lead in (own - others).sort_values(ascending=False, kind="stable").items():
        question = questions.loc[name]
        sign = f"Over the rates it scores {own[name]:.0%} on this, and the reference models {others[name]:.0%}."
        rows.append(
            {
                "model": model,
                "test": matched_set.TEST,
                "question_id": name,
                "question": question["question"],
                "sign": sign if lead >= _TELLING_LEAD else "",
                "context": question["context"],
                "options": "\n".join(f"{place}. {text}" for place, text in enumerate(question["options"], 1)),
                "key": str(question["gold"] if question["options"] else question["number"]),
                **replies[model, str(name)],
            }
        )
    return rows
