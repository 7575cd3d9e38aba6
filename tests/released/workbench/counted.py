"""A rule that stands in for every kind of model, and notes each call. Its bytes are part of the stored keys."""

import json
import re
import zlib
from pathlib import Path


def reply(prompt):
    with Path("asked.jsonl").open("a", encoding="utf-8") as log:
        log.write(json.dumps(prompt) + "\n")
    toss = zlib.crc32(prompt.encode())
    if "Write the hints" in prompt:
        words = re.findall(r"^- (.+)", prompt.partition("Words:")[2], re.MULTILINE)
        return json.dumps({"words": [{"word": word, "category": "general", "meaning": "gizmo"} for word in words]})
    if '"suffices"' in prompt:
        return json.dumps({"basis": "It says so.", "suffices": "yes"})
    if '"wrong1"' in prompt:
        town = re.search(r"Lady (\w+)", prompt)[1]
        wrong = {"wrong1": "Lord Ash", "wrong2": "Sir Pell", "wrong3": "Dame Orr"}
        return json.dumps({"questions": [{"question": f"Who founded {town}?", "right": f"Lady {town}", **wrong}]})
    if '"verdict"' in prompt:
        return json.dumps({"reasoning": "By a toss.", "verdict": toss % 3 > 0 and "contradict" not in prompt})
    if "Reply with the number alone" in prompt:
        return str(1 + toss % 2)
    if '"answer"' in prompt:
        return json.dumps({"basis": "By a toss.", "answer": 1 + toss % 3})
    blanks = dict.fromkeys(re.findall(r"(\w+) =", prompt))
    return "\n".join(f"{name} = {toss % 90}" for name in blanks) or "It is red and quick."
