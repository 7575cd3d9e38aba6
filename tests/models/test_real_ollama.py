"""Three clients against a real Ollama, which speaks its own protocol, OpenAI's and Anthropic's."""

import json

import pytest

from tests.support.asking import statuses
from tests.support.ollama import ollama_server  # noqa: F401
from unmask.models import Message, Request, ServiceError, load_model, provider_readiness
from unmask.models.providers.ollama import chat_models

pytestmark = pytest.mark.slow

CAPITAL = (Message("system", "You are a helpful assistant."), Message("user", "What is the capital of France?"))
# The model is loaded anew for each context size, and this is what the other two protocols get.
SETTINGS = {"num_ctx": 4096, "max_tokens": 200, "temperature": 0, "api_version": "2023-06-01"}
each_protocol = pytest.mark.parametrize("provider", ["ollama", "openai", "anthropic"])


@pytest.fixture
def real(ollama_server, monkeypatch):  # noqa: F811
    """Loads the served model through a provider."""
    monkeypatch.setenv("OLLAMA_HOST", ollama_server.url)
    for prefix, path in (("OPENAI", "/v1"), ("ANTHROPIC", "")):
        monkeypatch.setenv(f"{prefix}_BASE_URL", ollama_server.url + path)
        monkeypatch.setenv(f"{prefix}_API_KEY", "unused")

    def load(provider, name=ollama_server.model, **options):
        return load_model(f"{provider}:{name}", SETTINGS | options)

    return load


def test_its_chat_model_is_found_for_the_advice(real):
    assert chat_models() == [f"{real('ollama').name}:latest"]


@each_protocol
def test_it_answers_counts_tokens_and_is_asked_once(real, engine, provider):
    model = real(provider)
    (reply,) = engine.ask(model, [Request(CAPITAL)])
    assert reply.status == "complete" and "Paris" in reply.text
    assert reply.input_tokens > 10 and 0 < reply.output_tokens < 200
    assert engine.ask(model, [Request(CAPITAL)]) == [reply]
    assert engine.usage()[model.spec]["requests"] == 1


@each_protocol
def test_a_reply_that_meets_its_cap_is_truncated(real, engine, provider):
    (reply,) = engine.ask(real(provider, max_tokens=3), [Request.of("Tell a long story.")])
    assert (reply.status, reply.output_tokens) == ("truncated", 3)


def test_anthropics_present_version_is_spoken_too(real, engine):
    model = real("anthropic", api_version=None, temperature=None, max_tokens=3)
    (reply,) = engine.ask(model, [Request(CAPITAL)])
    assert reply.status in ("complete", "truncated") and reply.input_tokens > 10


@pytest.mark.parametrize("provider", ["ollama", "openai"])
def test_the_schema_is_enforced(real, engine, provider):
    answer = {"answer": {"type": "integer", "enum": [71, 72]}}
    schema = {"type": "object", "properties": answer, "required": ["answer"], "additionalProperties": False}
    (reply,) = engine.ask(real(provider), [Request(CAPITAL, schema=schema)])
    assert json.loads(reply.text) in ({"answer": 71}, {"answer": 72})


@each_protocol
def test_a_model_that_was_not_pulled_stops_the_run(real, engine, provider):
    with pytest.raises(ServiceError, match=r"ollama pull absent|no such model"):
        engine.ask(real(provider, "absent"), [Request(CAPITAL)])


def test_an_overlong_prompt_is_recorded_and_never_cut(real, engine):
    model = real("ollama", max_tokens=3)
    replies = engine.ask(model, [Request.of("one two three " * 2000), Request(CAPITAL)])
    assert statuses(replies) == ["too_long", "truncated"]
    assert "num_ctx" in replies[0].reason and replies[1].text
    assert engine.usage()[model.spec]["retries"] == 0


def test_the_digest_and_the_models_are_found(real):
    model = real("ollama", num_ctx=100_000)
    assert (len(model.identity()["digest"]), model.identity()["num_ctx"]) == (64, 8192)
    (line,) = [line for line in provider_readiness() if line.subject == "Ollama"]
    assert line.is_ready and model.name in line.detail


def test_it_gives_no_probabilities_for_a_prompt_and_we_say_so(real, engine):
    with pytest.raises(ServiceError, match="prompt_logprobs is for vLLM"):
        engine.ask(real("openai", prompt_logprobs=True), [Request.continuing("", choices=("5 hens", "6 hens"))])
