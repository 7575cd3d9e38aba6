"""The reply store: one SQLite file that remembers every reply that was paid for."""

import hashlib
import json
import sqlite3
from collections.abc import Iterable
from pathlib import Path

from helpers.models import Reply, Request

_encode = json.JSONEncoder(default=dict).encode


def request_key(model_key: str, request: Request) -> bytes:
    parts = (model_key, request.messages, request.schema, request.choices, request.item, request.max_tokens)
    return hashlib.sha256(_encode((*parts, request.trial)).encode()).digest()


class Store:
    def __init__(self, path: Path) -> None:
        path.parent.mkdir(parents=True, exist_ok=True)
        self._db = sqlite3.connect(path, timeout=60)
        self._db.execute(
            "CREATE TABLE IF NOT EXISTS draft_replies "
            "(key BLOB PRIMARY KEY, status TEXT, text TEXT, reason TEXT, input_tokens INT, output_tokens INT)"
        )

    def get(self, key: bytes) -> Reply | None:
        row = self._db.execute("SELECT * FROM draft_replies WHERE key = ?", (key,)).fetchone()
        return Reply(*row[1:]) if row else None

    def put(self, replies: Iterable[tuple[bytes, Reply]]) -> None:
        rows = [(key, r.status, r.text, r.reason, r.input_tokens, r.output_tokens) for key, r in replies]
        with self._db:
            self._db.executemany("INSERT OR IGNORE INTO draft_replies VALUES (?, ?, ?, ?, ?, ?)", rows)

    def close(self) -> None:
        self._db.close()
