"""`openai:NAME`: OpenAI, and any server that speaks its protocol, such as vLLM or the Hugging Face router."""

import json
import os
import re
import sys
from collections.abc import Mapping
from dataclasses import replace
from datetime import datetime
from typing import TYPE_CHECKING, Any, ClassVar
from urllib.parse import urlsplit

import httpx2

from unmask.core.errors import InputError
from unmask.core.workbench import Readiness, variables_set
from unmask.models.base import RejectedError, Reply, Request, ServiceError, Status, as_text
from unmask.models.batches import Batches, OpenAIBatches
from unmask.models.endpoint import Endpoint, address_from, choose_endpoint, without_ambient_headers
from unmask.models.options import ModelOptions
from unmask.models.prices import Price, list_price
from unmask.models.service import THINKING_TOKENS, ServiceModel, chat_messages, sampling, seed_of, thinks, token_count

if TYPE_CHECKING:
    from openai import AsyncOpenAI

OPENAI_URL = "https://api.openai.com/v1"
ROUTER_HOST = "router.huggingface.co"
_PLAIN = re.compile(r"(.*[/:])?(gpt-3\.?5|gpt-4|chatgpt-)")
_REASONING = re.compile(r"(.*[/:])?(o\d(\b|$)|gpt-([5-9]|[12]\d))")
# By the first word of finish_reason. Any other ends a reply before its end.
_STATUSES: dict[str, Status] = {
    **dict.fromkeys(("", "stop", "stop_sequence", "eos", "eos_token", "end_turn"), "complete"),
    **dict.fromkeys(("content_filter", "safety", "sensitive"), "filtered"),
    "refusal": "refused",
}
_BROKEN_OFF = re.compile(r"error|abort|cancel|timeout|insufficient_system_resource")  # the service's doing


class OpenAIModel(ServiceModel):
    provider = "openai"
    schema_field = "response_format"
    refusals: ClassVar[Mapping[str, str]] = {
        "response_format": r"response_format|json_schema|structured.output|guided.decoding",
        "temperature": "temperature",
        "seed": r"\bseed\b",
    }

    def __init__(self, spec: str, options: ModelOptions, endpoint: Endpoint) -> None:
        super().__init__(spec, options, endpoint)
        self.model = self.sent_name = options.model or self.name
        self._is_reasoning = bool(_REASONING.match(self.model))
        is_plain = bool(_PLAIN.match(self.model))
        self._is_openai = self._is_reasoning or is_plain or endpoint.url == OPENAI_URL or self.provider == "azure"
        self.reasons = thinks(self.model, options) or (self._is_reasoning and options.think is None)
        # A model of another make always gets the room: DeepSeek and LM Studio let it think though we say no.
        cannot_think = is_plain or (self._is_openai and options.think is False)
        self.thinking_tokens = 0 if cannot_think else THINKING_TOKENS
        self._cap_field = options.max_tokens_field or ("max_completion_tokens" if self._is_openai else "max_tokens")
        self._settings: dict[str, Any] = {
            **sampling(options, takes_temperature=not (self._is_reasoning and self.reasons)),
            **({} if is_plain else self._thinking()),
            **(options.extra_body or {}),
        }

    def check(self) -> None:
        super().check()
        if urlsplit(self.endpoint.url).hostname == ROUTER_HOST and ":" not in self.model:
            print(
                f"The router may switch {self.model} between providers. To pin one, write {self.model}:PROVIDER.",
                file=sys.stderr,
            )

    def identity(self) -> dict[str, Any]:
        return {
            "provider": self.provider,
            "endpoint": self.endpoint.url,
            "model": self.model,
            "temperature": "default",
            "seed": "by prompt and trial",
            "response_format": None if self.options.structured is False else "json_schema",
            self._cap_field: self.describe_cap(),
            **self._settings,
        }

    def list_price_at(self, when: datetime) -> Price | None:
        name, url = self.model, self.endpoint.url
        if urlsplit(url).hostname == ROUTER_HOST:
            name, _, seller = name.partition(":")
            url = f"https://{ROUTER_HOST}/{seller}"
        return list_price(name, self.provider, url, when)

    def batches(self) -> Batches | None:
        return OpenAIBatches(self)

    def client(self) -> "AsyncOpenAI":
        import openai

        own = ("OpenAI-Organization", "OpenAI-Project")
        return openai.AsyncOpenAI(
            api_key=self.endpoint.key(),
            base_url=self.endpoint.url,
            max_retries=0,
            http_client=self.http_client(),
            default_headers=without_ambient_headers(self.endpoint, "OPENAI_CUSTOM_HEADERS", openai.omit, *own),
        )

    async def post(self, client: "AsyncOpenAI", body: dict[str, Any]) -> httpx2.Response:
        """The reply is read as JSON, like a batch's rows: other servers stray from the package's types."""
        import openai

        try:
            return await client.post(
                self._path(body), body=body, cast_to=httpx2.Response, options=self._request_options()
            )
        except openai.APIStatusError as error:
            return error.response

    def _path(self, body: dict[str, Any]) -> str:
        return "/chat/completions"

    def _request_options(self) -> Any:
        return {}

    def body(self, request: Request, cap: int) -> dict[str, Any]:
        body = {
            "model": self.sent_name,
            "messages": chat_messages(request),
            self._cap_field: cap,
            "seed": seed_of(request),
            **self._settings,
        }
        if request.is_follow_up and self.options.think is True and "chat_template_kwargs" in body:
            body["chat_template_kwargs"] = body["chat_template_kwargs"] | {"enable_thinking": False}
        if self.wants_schema(request):
            schema = {"name": "reply", "strict": True, "schema": request.schema}
            body["response_format"] = {"type": "json_schema", "json_schema": schema}
        for field in self.left_out:
            body.pop(field, None)
        return body

    def read_reply(self, body: Any) -> Reply:
        choice = body["choices"][0]
        finish = as_text(choice.get("finish_reason"))
        if _BROKEN_OFF.search(finish.lower()) or choice.get("error"):
            raise LookupError("the service broke off")
        status = _STATUSES.get(re.split(r"\W", finish.lower())[0], "truncated")
        message = choice["message"] if status == "complete" else choice.get("message") or {}
        content, refusal = message.get("content"), as_text(message.get("refusal"))
        if isinstance(content, list):
            refusal += "".join(as_text(part.get("refusal")) for part in content)
            content = "".join(part["text"] for part in content if part.get("type") in ("text", "output_text"))
        text, reason = as_text(content), "" if status == "complete" else f"finish_reason was {finish[:200]}"
        if refusal:
            status, text, reason = "refused", text or refusal, "the model refused"
        served_model = body.get("model") or ""
        return replace(
            self.read_usage(body),
            status=status,
            text=text,
            reason=reason or ("" if text else "the reply was empty"),
            served_by=as_text(f"{served_model} {body.get('system_fingerprint') or ''}".strip()) if served_model else "",
            thinking=as_text(str(message.get("reasoning") or message.get("reasoning_content") or "")),
        )

    def read_usage(self, body: Any) -> Reply:
        usage = body.get("usage") or {}
        prompt, written, total = (
            token_count(usage.get(f"{part}_tokens")) for part in ("prompt", "completion", "total")
        )
        if prompt is not None and total is not None:  # some services count thinking in the total alone
            written = max(written or 0, total - prompt)
        cache = usage.get("prompt_tokens_details") or {}
        return Reply(
            "failed",
            input_tokens=prompt,
            output_tokens=written,
            cache_read_tokens=token_count(cache.get("cached_tokens")) or 0,
            cache_write_tokens=token_count(cache.get("cache_write_tokens")) or 0,
        )

    def _thinking(self) -> dict[str, Any]:
        think = self.options.think
        if think is None:
            return {}
        if isinstance(think, str):
            return {"reasoning_effort": think}
        if self._is_openai:
            return {"reasoning_effort": "medium" if think else "none"}
        return {"chat_template_kwargs": {"enable_thinking": think}}


class WeighingModel(OpenAIModel):
    """On vLLM, which gives a prompt's log-probabilities. Chat requests go as ever.

    We ask by vLLM's own field. Other servers take OpenAI's `echo`, and may then give the wrong tokens' probabilities.
    """

    weighs_texts = True

    def batches(self) -> None:
        return None

    def reply_cap(self, request: Request) -> int:
        return len(request.texts_to_weigh) or super().reply_cap(request)

    def body(self, request: Request, cap: int) -> dict[str, Any]:
        if not request.texts_to_weigh:
            return super().body(request, cap)
        texts = [as_text(text) for text in request.texts_to_weigh]
        return {"model": self.sent_name, "prompt": texts, "prompt_logprobs": 0, "max_tokens": 1}

    def _path(self, body: dict[str, Any]) -> str:
        return "/completions" if "prompt" in body else super()._path(body)

    def read_reply(self, body: Any) -> Reply:
        """For texts that were weighed, the reply lists their log-probabilities."""
        if "text" not in body["choices"][0] or "message" in body["choices"][0]:
            return super().read_reply(body)
        weights = []
        for choice in sorted(body["choices"], key=lambda choice: choice["index"]):
            if not choice.get("prompt_logprobs"):
                raise self._weighs_nothing("it gave no log-probabilities for the prompt")
            places = choice["prompt_logprobs"][1:]  # The first token has nothing before it, and so no probability.
            true_tokens = [token for place in places for token in place.values()]  # We asked for no rivals.
            weights.append(sum(token["logprob"] for token in true_tokens))
        served_by = as_text(body.get("model"))
        return replace(self.read_usage(body), status="complete", text=json.dumps(weights), served_by=served_by)

    async def _ask(self, request: Request) -> Reply:
        try:
            reply = await super()._ask(request)
        except RejectedError as error:
            if request.texts_to_weigh:
                raise self._weighs_nothing(str(error)) from error
            raise
        if request.texts_to_weigh and reply.status == "complete":
            return replace(reply, text=request.likeliest_choice(json.loads(reply.text)))
        return reply

    def _weighs_nothing(self, cause: str) -> ServiceError:
        return ServiceError(
            f"{self.spec}: the service at {self.endpoint.url} can't weigh texts ({cause}). The model option "
            "prompt_logprobs is for vLLM: leave it out."
        )


def load(spec: str, options: ModelOptions) -> OpenAIModel:
    return (WeighingModel if options.prompt_logprobs else OpenAIModel)(spec, options, _endpoint(options))


def readiness() -> list[Readiness]:
    try:
        endpoint = _endpoint(ModelOptions())
    except InputError as error:
        return [Readiness("OpenAI", False, str(error))]
    line = variables_set("OpenAI", str(endpoint.key_variable))
    return [line if endpoint.url == OPENAI_URL else line._replace(detail=f"{line.detail}, for {endpoint.url}")]


def _endpoint(options: ModelOptions) -> Endpoint:
    # The package ignores OPENAI_API_BASE, and would send to OpenAI what was meant for another server.
    usual_url = address_from("OPENAI_BASE_URL", "OPENAI_API_BASE") or OPENAI_URL
    endpoint = choose_endpoint(options, usual_url, "OPENAI_API_KEY")
    is_router = urlsplit(endpoint.url).hostname == ROUTER_HOST
    if is_router and not options.api_key_env and (os.environ.get("HF_TOKEN") or not endpoint.is_usual):
        endpoint = replace(endpoint, key_variable="HF_TOKEN")
    return endpoint
