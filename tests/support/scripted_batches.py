"""The scripted server with OpenAI's and Anthropic's batch APIs. Rows are answered by the same `script`."""

import json
import time
from dataclasses import dataclass, field
from datetime import UTC, datetime

from aiohttp import web

from tests.support.scripted_server import Fault, ScriptedServer, Seen, fault_body, reply_body

EXPIRE = object()  # as a step: the batch ends before this row's turn
_ANTHROPIC_ERRORS = {400: "invalid_request_error", 401: "authentication_error", 404: "not_found_error"}


@dataclass
class Batch:
    id: str
    rows: list
    metadata: dict | None = None
    failure: dict | None = None
    results: list | None = None  # (custom_id, step), once it has ended
    created: float = field(default_factory=time.time)


def json_lines(rows):
    return b"".join(json.dumps(row).encode() + b"\n" for row in reversed(rows))  # order is not promised


class BatchServer(ScriptedServer):
    def __init__(self):
        super().__init__()
        self.batches = {}
        self.rows = []  # every row that was run
        self.is_holding = False  # no batch ends while this is set
        self.lose_next_confirmation = False
        self.most_queued_rows = None
        self.failure = None  # the error with which OpenAI fails each new batch
        self._files = {}
        self.app.add_routes(
            [
                web.post("/v1/files", self._upload),
                web.get("/v1/files/{id}/content", self._download),
                web.post("/v1/batches", self._create),
                web.post("/v1/messages/batches", self._create),
                web.get("/v1/batches", self._list),
                web.get("/v1/messages/batches", self._list),
                web.get("/v1/batches/{id}", self._retrieve),
                web.get("/v1/messages/batches/{id}", self._retrieve),
                web.get("/v1/messages/batches/{id}/results", self._results),
            ]
        )

    async def _upload(self, request):
        form = await request.post()
        assert form["purpose"] == "batch"
        file_id = f"file-{len(self._files)}"
        with form["file"].file as file:
            self._files[file_id] = file.read()
        return web.json_response({"id": file_id})

    async def _download(self, request):
        return web.Response(body=self._files[request.match_info["id"]])

    async def _create(self, request):
        body = await request.json()
        rows = body.get("requests") or [json.loads(line) for line in self._files[body["input_file_id"]].splitlines()]
        assert len({row["custom_id"] for row in rows}) == len(rows)
        batch = Batch(f"batch-{len(self.batches)}", rows, body.get("metadata"), self.failure)
        queued = sum(len(other.rows) for other in self.batches.values() if other.results is None)
        if self.most_queued_rows and queued + len(rows) > self.most_queued_rows:
            batch.failure = {"code": "token_limit_exceeded", "message": "Enqueued token limit reached"}
        if batch.failure:
            batch.results = []
        self.batches[batch.id] = batch
        if self.lose_next_confirmation:
            self.lose_next_confirmation = False
            request.transport.abort()
        return web.json_response(self._describe(request, batch))

    async def _list(self, request):
        described = [self._describe(request, batch) for batch in reversed(self.batches.values())]
        return web.json_response({"data": described, "has_more": False})

    async def _retrieve(self, request):
        batch = self.batches.get(request.match_info["id"])
        if batch is None:
            return web.json_response({"error": {"message": "No such batch"}}, status=404)
        if batch.results is None and not self.is_holding:
            batch.results = [(row["custom_id"], self._run(row)) for row in batch.rows]
        return web.json_response(self._describe(request, batch))

    def _run(self, row):
        seen = Seen("batch", {}, row.get("body") or row["params"])
        step = self.next_step(seen)
        if step is not EXPIRE:
            self.rows.append(seen)
        return step

    def _describe(self, request, batch):
        if "/messages/" in request.path:
            return {
                "id": batch.id,
                "created_at": datetime.fromtimestamp(batch.created, UTC).isoformat(),
                "processing_status": "in_progress" if batch.results is None else "ended",
                "request_counts": {"processing": len(batch.rows), "succeeded": 0},
            }
        described = {"id": batch.id, "created_at": int(batch.created), "metadata": batch.metadata}
        if batch.failure:
            return described | {"status": "failed", "errors": {"data": [batch.failure]}}
        if batch.results is None:
            return described | {"status": "in_progress"}
        rows = [_openai_row(*result) for result in batch.results]
        good = [row for row in rows if row["response"] and row["response"]["status_code"] == 200]
        for name, part in (("output", good), ("error", [row for row in rows if row not in good])):
            self._files[f"{batch.id}-{name}"] = json_lines(part)
            described[f"{name}_file_id"] = f"{batch.id}-{name}" if part else None
        return described | {"status": "expired" if any(row["error"] for row in rows) else "completed"}

    async def _results(self, request):
        results = self.batches[request.match_info["id"]].results
        return web.Response(body=json_lines([{"custom_id": id_, "result": _anthropic(step)} for id_, step in results]))


def _openai_row(custom_id, step):
    if step is EXPIRE:
        return {"custom_id": custom_id, "response": None, "error": {"code": "batch_expired", "message": "Expired"}}
    is_fault = isinstance(step, Fault)
    body = fault_body(step) if is_fault else reply_body("", "scripted", step)
    response = {"status_code": step.status if is_fault else 200, "body": body}
    return {"custom_id": custom_id, "response": response, "error": None}


def _anthropic(step):
    if step is EXPIRE:
        return {"type": "expired"}
    if isinstance(step, Fault):
        error = {"type": _ANTHROPIC_ERRORS.get(step.status, "api_error"), **fault_body(step)["error"]}
        return {"type": "errored", "error": {"type": "error", "error": error}}
    return {"type": "succeeded", "message": reply_body("/messages", "scripted", step)}
