"""Bytes to text: UTF-8, UTF-16, UTF-32 or Windows-1252. Any other encoding is refused, not garbled."""

import codecs
import re
from pathlib import Path

from helpers.core.errors import InputError
from helpers.datasets.records.limits import check_file

# UTF-32 first: its little-endian mark begins with UTF-16's.
_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
    codecs.BOM_UTF8: "utf-8",
}
_UTF8_CHARACTER = re.compile(rb"[\xc2-\xc5][\x80-\xbf]|[\xe0-\xef][\x80-\xbf]{2}(?![\x80-\xbf])|\xf0\x9f[\x80-\xbf]{2}")
# What Cyrillic or Asian, Mac and Central European text turn into when read as Windows-1252.
_NOT_WESTERN = re.compile(r"[À-ÿ][^\x00-\x7f][À-ÿ]{2}|\b[À-ÿ]{3}\b|[a-z][À-ÖØ-ÞŽŠŒŸ‡ˆƒ]|[a-z][³¹¿£¥¶][a-z]")
_FIX = "Save the file as UTF-8."


def read_text(path: Path) -> str:
    """The file's text, with "\\n" for every kind of line end."""
    check_file(path)
    try:
        data = path.read_bytes()
    except OSError as error:
        raise InputError(f"Could not read {path}: {error.strerror or error}.") from None
    text = _decode(path, data).replace("\r\n", "\n").replace("\r", "\n")
    if "\0" in text:
        raise _error(path, text[: text.index("\0")], "it holds a NUL byte, so it is damaged or is not text.")
    # Joined files have a mark at each joint, and old DOS tools end a file with Ctrl-Z.
    return text.lstrip("\ufeff").replace("\n\ufeff", "\n").removesuffix("\x1a")


def _decode(path: Path, data: bytes) -> str:
    encoding = _evident_encoding(data)
    try:
        return data.decode(encoding or "utf-8")
    except UnicodeDecodeError as error:
        before = data[: error.start].decode(encoding or "utf-8", errors="replace")
        if encoding:
            raise _error(path, before, f"the {encoding.upper()} text is damaged here. {_FIX}") from None
        if _UTF8_CHARACTER.search(data):
            raise _error(path, before, f"this is not UTF-8, though other parts of the file are. {_FIX}") from None
    text = data.decode("cp1252", errors="replace")
    if strange := re.search("\ufffd", text) or _NOT_WESTERN.search(text):
        raise _error(path, text[: strange.start()], f"the encoding is not UTF-8, UTF-16 or Windows-1252. {_FIX}")
    return text


def _evident_encoding(data: bytes) -> str | None:
    for mark, encoding in _MARKS.items():
        if data.startswith(mark):
            return encoding
    # Without a mark, UTF-16 shows by the zero byte beside each Latin letter of the header.
    even, odd = data[0:16:2], data[1:16:2]
    if even and odd and all(even) and not any(odd):
        return "utf-16-le"
    if even and odd and all(odd) and not any(even):
        return "utf-16-be"
    return None


def _error(path: Path, before: str, cause: str) -> InputError:
    line = before.count("\n") + 1
    return InputError(f"{path}, line {line}: {cause}")
