"""Which option a reply chooses. The last answer that it states counts, and nothing is guessed."""

import re
from collections.abc import Iterator, Sequence
from string import ascii_uppercase

from helpers.core.codes import CODE
from helpers.core.replies import json_objects, without_thinking

# Where in the reply an answer is stated, and the option that it names: None if it names none, or several.
Statement = tuple[int, int | None]

_NAME = r"(?:(?:option|choice)\s*(?:number|no\.)?\s*#?\s*)"
_LABEL = re.compile(rf"(?P<named>(?i:{_NAME}))?[(\[]?(?P<label>-?[0-9]{{1,4}}(?:\.0+)?|[A-Za-z])[)\]]?(?![\w%]|['’]\w)")
_CORRECTION = r"\b(?:actually|wait|second thoughts?|on reflection|correction|sorry|i was wrong|i meant?)\b"
_CUE = re.compile(
    rf"""(?P<field>\banswer["']?[ \t]*[:=]|^\W*(?:final[ ])?answer[ \t]*\n|\b(?:option|choice)[ ]*:)
      | \b(?:answer|(?:correct|best|right|final|my)[ ](?:option|choice))(?:[ ]to[ ](?:the|this)[ ]question)?
          [ ](?:is|would[ ]be|should[ ]be|must[ ]be|to)(?:[ ](?:therefore|thus|actually|probably|clearly))?\b:?
      | \b(?:I|I'll|I'd|I[ ]will|I[ ]would)[ ](?:choose|pick|select|go[ ]with)\b
      | {_CORRECTION.replace(" ", "[ ]")}[^\n.]{{0,30}}?\b(?:it['’]s|it[ ]is|it[ ]should[ ]be|make[ ]that)\b
      | \b(?:actually|correction|i[ ]meant?)[,:]?(?=[ ](?:option[ ])?(?:[0-9]+|(?-i:[A-Z]))\W*\Z)
    """,
    re.IGNORECASE | re.MULTILINE | re.VERBOSE,
)
_CALLED_CORRECT = re.compile(
    rf"\b(?P<first>{_NAME}\w+ (?:and|or) )?(?P<option>{_NAME}\(?\w{{1,2}}\)?) is (?:the )?(?:correct|right|best)\b",
    re.IGNORECASE,
)
_LAST_IN_BOLD = re.compile(r"(?:[,:.]|\bit(?:['’]s| is))\s+\*\*([^*\n]+)\*\*\.?\Z", re.IGNORECASE)
_SECOND_LABEL = re.compile(
    rf"\s*\(?(?:,|,?\s*\b(?:or|and|maybe|perhaps|possibly)\b|[/&+~–-]|\bto\b)+\s*(?:(?:maybe|perhaps|possibly) )?"
    rf"(?i:{_NAME})?\(?(?:[0-9]+|[A-Z])\)?\s*(?:$|[.,;!?)\"'}}\]]|(?:or|and|are|is|because|depending)\b)"
)
_LABEL_ENDS = re.compile(r"""\s*(?:$|[.,:](?![0-9])|[;!()"'}\]]|[-–—] |(?:because|since|as|is correct)\b)""")
_NO_OPTION = re.compile(r"(?:none|neither|either|both|not|null|n/a|unknown|unclear|unsure|cannot|can't)\b", re.I)
_MARKUP = re.compile(r"\*\*|__|`+(?:json)?|\\(?:text|textbf|mathbf|mathrm)\{([^{}]*)\}|\\[()\[\]]|\$\$")
_BOXED = re.compile(r"\$?\\boxed\{([^{}]*)\}\$?|<answer>\s*(.*?)\s*</answer>")


def read_choice(reply: str, options: Sequence[str]) -> int | None:
    """The chosen option's number, counting from 1, or None if the reply does not name exactly one."""
    prose = without_thinking(reply)
    for start, end, found in json_objects(prose):
        if end - start == len(prose) and (values := _answer_values(found)):
            return _read_value(values[-1], options)
    bold = _LAST_IN_BOLD.search(prose)
    prose = _BOXED.sub(lambda box: f"\nAnswer: {box[1] or box[2]}\n", _unmarked(prose))
    statements = [*_json_statements(prose, options), *_prose_statements(_without_json(prose), options)]
    if statements:
        return max(statements, key=lambda statement: statement[0])[1]
    return _read_whole(bold[1], options) if bold else None


def _unmarked(text: str) -> str:
    return _MARKUP.sub(lambda mark: mark[1] or "", text)


def _answer_values(found: dict[str, object]) -> list[object]:
    own = [value for key, value in found.items() if key.strip().lower() in ("answer", "final_answer")]
    wrapped = next(iter(found.values())) if len(found) == 1 else None  # {"result": {...}}
    return own or (_answer_values(wrapped) if isinstance(wrapped, dict) else [])


def _json_statements(text: str, options: Sequence[str]) -> Iterator[Statement]:
    for start, _, found in json_objects(text):
        yield from ((start, _read_value(value, options)) for value in _answer_values(found))


def _without_json(text: str) -> str:
    """Blank out objects, keeping positions: what their `basis` says is reasoning, not an answer."""
    for start, end, _ in list(json_objects(text)):
        text = text[:start] + " " * (end - start) + text[end:]
    return text


def _read_value(value: object, options: Sequence[str]) -> int | None:
    if isinstance(value, list) and len(value) == 1:
        value = value[0]
    if isinstance(value, bool):
        return _option_with_text(str(value), options)
    if not isinstance(value, str | int | float):
        return None
    return _read_whole(str(value), options) or _read_whole(_unmarked(str(value)), options)


def _prose_statements(prose: str, options: Sequence[str]) -> Iterator[Statement]:
    for cue in _CUE.finditer(prose):
        rest = prose[cue.end() :].lstrip(" \t\r\n:").partition("\n")[0]
        is_stated, option = _read_start(rest, options, may_be_value=not cue["field"])
        if is_stated:
            yield cue.start(), option
    for called in _CALLED_CORRECT.finditer(prose):
        if not re.search(r"\b(?:if|whether|unless)\s*$", prose[: called.start()], re.IGNORECASE):
            yield called.start(), None if called["first"] else _read_whole(called["option"], options)
    lines = [(line.start(), option) for line in re.finditer(r".+", prose) if (option := _read_whole(line[0], options))]
    # Lines that name different options are a list of them, unless the reply says that it changed its mind.
    if len({option for _, option in lines}) == 1 or re.search(_CORRECTION, prose, re.IGNORECASE):
        edges = (len(prose) - len(prose.lstrip()), prose.rstrip().rfind("\n") + 1)
        yield from (line for line in lines if line[0] <= edges[0] or line[0] >= edges[1])


def _read_whole(text: str, options: Sequence[str]) -> int | None:
    """A text that is nothing but an answer: `2`, `(B)`, `Option 2`, `2. Paris` or `Paris`."""
    text = text.strip().strip("\"'")
    label = _LABEL.match(text)
    position = _position(label["label"], options) if label else None
    if label and position:
        rest = text[label.end() :].strip(" \t.:,-–—")
        if not rest:
            is_own_text = label["label"].isalpha() and _option_with_text(text, options)  # options such as A, B, AB, O
            return is_own_text or position
        if _plain(rest.removeprefix("(").removesuffix(")")) == _plain(options[position - 1]):
            return _option_with_text(text, options) or position
    return _option_with_text(text, options)


def _read_start(text: str, options: Sequence[str], *, may_be_value: bool) -> tuple[bool, int | None]:
    """Whether the words after a cue state an answer, and which. "The answer is in the text" states none."""
    text = text.strip().lstrip("\"'")
    label = _LABEL.match(text)
    sentence = re.split(r"""[.!]\s|["']?[,;}] ?(?:$|["'])|,? (?:because|since)\b""", text)[0]
    by_text = _option_with_text(text, options) or _option_with_text(sentence, options)
    if not label or (label["label"].islower() and text[label.end() :].strip(" .")):
        return bool(by_text or _NO_OPTION.match(text) or re.match(r"[0-9$\[]", text)), by_text
    rest = text[label.end() :]
    position = _position(label["label"], options)
    if position and _option_with_text(re.split(r"[.!]\s", rest.strip(" .:,-–—()"))[0], options) not in (None, position):
        return True, None  # the label of one option with the text of another
    if by_text and _plain(sentence) != _plain(label[0]):
        return True, by_text
    if _SECOND_LABEL.match(rest):
        return True, None
    if position and _read_whole(sentence, options) == position and rest.strip(" ."):
        return True, position
    if not (label["named"] or label[0].endswith(")") or _LABEL_ENDS.match(rest)):
        return not label["label"].isalpha(), None  # "3 hours" is a wrong sort of answer; "A dog" is only a sentence
    if by_text and position and by_text != position and not label["named"]:
        # "The answer is 3" may be the third option or the option that reads 3. A field holds what the prompt asked for.
        return True, by_text if label["label"].isalpha() else None if may_be_value else position
    return True, position or (None if label["named"] else by_text)


def _position(label: str, options: Sequence[str]) -> int | None:
    number = ascii_uppercase.index(label.upper()) + 1 if label.isalpha() else int(float(label))
    return number if 1 <= number <= len(options) else None


def _option_with_text(text: str, options: Sequence[str]) -> int | None:
    wanted = _plain(text)
    matching = [number for number, option in enumerate(options, start=1) if _plain(option) == wanted]
    return matching[0] if wanted and len(matching) == 1 else None


def _plain(text: str) -> str:
    """Without what a model adds or changes in copying: case, spacing, quotes, a full stop, a code's brackets."""
    text = re.sub(rf"[<\[]({CODE})[>\]]", r"\1", text)
    return " ".join(text.casefold().split()).lstrip("\"'“‘").rstrip("\"'”’.")
