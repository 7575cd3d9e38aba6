"""`openai:` and `azure:`, and the servers that speak their protocol. tests/engine has the faults that all share."""

import gzip
import json
import time
from email.utils import formatdate

import pytest

from tests.support.asking import SCHEMA, ask_once, numbered, statuses
from tests.support.scripted_server import KEY, Fault, ScriptedServer, error
from unmask.core.errors import InputError
from unmask.engine.ledger import most_input_tokens
from unmask.models import PassingError, RejectedError, Request, ServiceError, load_model
from unmask.models.faults import retry_after

ROUTER = "https://router.huggingface.co/v1"  # only named: nothing is sent there


def message(**fields):
    return Fault(200, {"choices": [{"message": fields, "finish_reason": "stop"}]})


def test_a_request_has_a_strict_schema_and_nothing_that_newer_models_reject(server):
    reply = ask_once("openai:gpt-4o-mini", schema=SCHEMA)
    assert (reply.served_by, reply.input_tokens, reply.output_tokens) == ("gpt-4o-mini fp_scripted", 100, 10)
    (seen,) = server.requests
    assert (seen.path, seen.headers["authorization"]) == ("/v1/chat/completions", f"Bearer {KEY}")
    assert isinstance(seen.body.pop("seed"), int)
    assert seen.body == {
        "model": "gpt-4o-mini",
        "messages": [{"role": "user", "content": "question 0"}],
        "max_completion_tokens": 2048,
        "temperature": 0,
        "response_format": {"type": "json_schema", "json_schema": {"name": "reply", "strict": True, "schema": SCHEMA}},
    }
    assert list(seen.body["response_format"]["json_schema"]["schema"]["properties"]) == ["basis", "answer"]


@pytest.mark.parametrize(
    ("name", "options", "sent"),
    [
        ("o3-mini", {}, {"max_completion_tokens": 18_048}),
        ("gpt-5", {"think": "low"}, {"max_completion_tokens": 18_048, "reasoning_effort": "low"}),
        ("gpt-5.1", {"think": False}, {"max_completion_tokens": 2048, "reasoning_effort": "none", "temperature": 0}),
        ("gpt-4o", {"temperature": "default", "top_p": 0.9}, {"max_completion_tokens": 2048, "top_p": 0.9}),
        ("Qwen/Qwen3-8B", {"extra_body": {"top_k": 20}}, {"max_tokens": 18_048, "temperature": 0, "top_k": 20}),
        (
            "Qwen/Qwen3-8B",
            {"think": False, "max_tokens": 50, "max_tokens_field": "max_completion_tokens"},
            {"max_completion_tokens": 50, "temperature": 0, "chat_template_kwargs": {"enable_thinking": False}},
        ),
    ],
)
def test_each_kind_of_model_gets_the_settings_that_it_takes_and_they_are_recorded(server, name, options, sent):
    ask_once(f"openai:{name}", options)
    body = server.requests[0].body
    assert {field: body[field] for field in body.keys() - {"model", "messages", "seed"}} == sent
    assert load_model(f"openai:{name}", options).identity()["temperature"] == sent.get("temperature", "default")


@pytest.mark.parametrize("field", ["temperature", "seed", "response_format"])
def test_a_default_that_is_refused_is_dropped_aloud_and_on_the_record(server, engine, capsys, field):
    refusal = error(400, f"Unsupported value: '{field}' is not supported with this model", code="unsupported_value")
    server.script = lambda seen: refusal if field in seen.body else "fine"
    model = load_model("openai:x", {"concurrency": 1})
    assert statuses(engine.ask(model, numbered(5, schema=SCHEMA))) == ["complete"] * 5
    assert len(server.requests) == 6
    assert capsys.readouterr().err.count(f"refused {field}") == 1
    assert engine.identity(model)[field].startswith("not sent")


@pytest.mark.parametrize(
    ("options", "words", "fix"),
    [
        ({"temperature": 0.5}, "'temperature' does not support 0.5", "--temperature default"),
        ({"structured": True}, "response_format is not supported", "structured=false"),
        ({"top_p": 0.5}, "'top_p' is not supported", "--model-option"),
        ({}, "Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens' instead.", "max_tokens_field"),
    ],
)
def test_a_refused_setting_that_cannot_be_done_without_stops_the_run(server, options, words, fix):
    server.script = lambda seen: error(400, words)
    with pytest.raises(ServiceError, match=fix):
        ask_once("openai:x", options, schema=SCHEMA)
    assert len(server.requests) == 1


def test_a_small_context_lowers_the_room_to_think_before_a_prompt_counts_as_too_long(server):
    too_much = error(400, "'max_tokens' is too large. This model's maximum context length is 4096 tokens")
    server.script = lambda seen: too_much if seen.body["max_tokens"] > 4000 else "fine"
    reply = ask_once("openai:x")
    assert (reply.text, reply.left_out) == ("fine", ("room_to_think",))
    with pytest.raises(RejectedError, match="lower model option max_tokens"):
        ask_once("openai:x", {"max_tokens": 5000})


@pytest.mark.parametrize(
    "step",
    [
        message(content="2", reasoning="1?"),
        message(content="2", reasoning_content="1?"),
        message(content=[{"type": "thinking"}, {"type": "text", "text": "2"}], reasoning="1?"),
    ],
)
def test_thinking_is_read_by_either_name_and_kept_from_the_reply(server, step):
    server.queue(step)
    reply = ask_once("openai:x")
    assert (reply.text, reply.thinking) == ("2", "1?")


@pytest.mark.parametrize("provider", ["openai", "anthropic", "ollama"])
def test_a_prompt_with_half_a_surrogate_pair_is_sent(server, provider):
    (reply,) = load_model(f"{provider}:x").complete([Request.of("half \ud83d")])
    assert reply.text == "echo: half ?"


def test_a_compressed_reply_is_read(server):
    body = gzip.compress(json.dumps(message(content="2").body).encode())
    server.queue(
        Fault(200, body, {"Content-Encoding": "gzip"}), Fault(200, body[:-20] + b"x" * 20, {"Content-Encoding": "gzip"})
    )
    assert ask_once("openai:x").text == "2"
    with pytest.raises(PassingError):
        ask_once("openai:x")


@pytest.mark.parametrize("provider", ["openai", "anthropic"])
def test_the_usual_proxy_variables_are_honoured(server, monkeypatch, provider):
    with ScriptedServer(lambda seen: "by proxy") as proxy:
        for name, value in {"http_proxy": proxy.url, "no_proxy": ""}.items():
            monkeypatch.setenv(name, value)
            monkeypatch.setenv(name.upper(), value)
        assert ask_once(f"{provider}:x").text == "by proxy"
    assert not server.requests


def test_the_package_adds_no_retries_of_its_own(server):
    server.script = lambda seen: Fault(429, headers={"retry-after-ms": "1500"})
    with pytest.raises(PassingError) as fault:
        ask_once("openai:x")
    assert (fault.value.rate_limited, fault.value.wait, len(server.requests)) == (True, 1.5, 1)


@pytest.mark.parametrize(
    ("headers", "seconds"),
    [
        ({"retry-after-ms": "250", "retry-after": "9"}, 0.25),
        ({"retry-after": "9"}, 9),
        ({"retry-after": "Sun, 06 Nov 1994 08:49:37 GMT"}, 0),
        ({"x-ratelimit-remaining-tokens": "0", "x-ratelimit-reset-tokens": "12ms"}, 0.012),
        ({"x-ratelimit-remaining-requests": "0", "x-ratelimit-reset-requests": "6m0s"}, 60),
        ({"x-ratelimit-remaining-requests": "5", "x-ratelimit-reset-requests": "1s"}, None),
        ({"retry-after": "soon"}, None),
        ({"retry-after": "inf"}, None),
    ],
)
def test_a_wait_is_read_in_every_form(headers, seconds):
    assert retry_after(headers) == seconds


def test_a_wait_may_be_a_date():
    assert retry_after({"retry-after": formatdate(time.time() + 3600, usegmt=True)}) == pytest.approx(3600, abs=60)


def test_the_old_name_for_the_address_is_honoured(server, monkeypatch):
    monkeypatch.delenv("OPENAI_BASE_URL")
    monkeypatch.setenv("OPENAI_API_BASE", f"{server.url}/old/")
    model = load_model("openai:x")
    assert model.identity()["endpoint"] == f"{server.url}/old"
    model.complete(numbered(1))
    assert server.requests[0].path == "/old/chat/completions"


def test_the_router_takes_its_own_token_and_a_pinned_provider_is_another_model(monkeypatch, capsys):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    monkeypatch.delenv("HF_TOKEN", raising=False)
    loose, pinned = (load_model(f"openai:org/model{suffix}", {"base_url": ROUTER}) for suffix in ("", ":together"))
    with pytest.raises(InputError, match="HF_TOKEN is not set"):
        pinned.check()
    monkeypatch.setenv("HF_TOKEN", "hf_scripted")
    pinned.check()
    assert not capsys.readouterr().err
    loose.check()
    assert "org/model:PROVIDER" in capsys.readouterr().err
    assert loose.identity() != pinned.identity()


@pytest.mark.parametrize(
    ("version", "path", "cap_field"),
    [
        (None, "/openai/v1/chat/completions", "max_completion_tokens"),
        ("2024-10-21", "/openai/deployments/lab/chat/completions?api-version=2024-10-21", "max_completion_tokens"),
        ("2024-06-01", "/openai/deployments/lab/chat/completions?api-version=2024-06-01", "max_tokens"),
    ],
)
def test_azure_takes_the_v1_route_unless_a_version_is_named(server, monkeypatch, version, path, cap_field):
    monkeypatch.setenv("AZURE_OPENAI_ENDPOINT", f"{server.url}/openai/v1/")
    monkeypatch.setenv("AZURE_OPENAI_API_KEY", "azure-key")
    ask_once("azure:lab", {"api_version": version, "model": "gpt-4o"})
    (seen,) = server.requests
    assert (seen.path, seen.body["model"], seen.body[cap_field]) == (path, "lab", 2048)
    assert seen.headers["api-key"] == "azure-key"
    assert KEY not in str(seen.headers)


def test_azure_is_priced_by_the_real_model_and_logs_the_one_that_answered(server, engine):
    body = message(content="2").body | {"model": "gpt-4o-mini-2024-07-18"}
    server.queue(Fault(200, body | {"usage": {"prompt_tokens": 1000, "completion_tokens": 100}}))
    engine.ask(load_model("azure:gpt-4o", {"model": "gpt-4o-mini"}), numbered(1))
    usage = engine.usage()["azure:gpt-4o"]
    assert usage["cost"] == pytest.approx((1000 * 0.15 + 100 * 0.6) / 1e6)
    assert usage["served_by"] == {"gpt-4o-mini-2024-07-18": 1}


def test_azure_needs_an_address():
    with pytest.raises(InputError, match="AZURE_OPENAI_ENDPOINT"):
        load_model("azure:lab")


@pytest.mark.parametrize(
    ("spec", "prices"),
    [
        ("openai:gpt-4o-mini-2024-07-18", (0.15, 0.6)),
        ("openai:gpt-4o-2024-08-06", (2.5, 10)),
        ("openai:gpt-4-0613", (30, 60)),
        ("anthropic:claude-3-opus-20240229", (15, 75)),
    ],
)
def test_list_prices_are_known_offline_and_name_their_source(server, spec, prices):
    price = load_model(spec).price()
    assert (price.input, price.output) == pytest.approx(prices)
    assert price.source.startswith("genai-prices 0.")


WEIGHING = {"prompt_logprobs": True, "input_price": 1, "output_price": 1}
TWO_TEXTS = Request.continuing("", choices=("5 hens", "6 hens"))


def weighed(*texts):
    """vLLM's response, for the log-probabilities of each text's tokens but the first."""
    places = [[None, *({"7": {"logprob": value, "rank": 3}} for value in text)] for text in texts]
    choices = [{"index": index, "text": "x", "prompt_logprobs": own} for index, own in enumerate(places)]
    return Fault(200, {"choices": choices[::-1], "usage": {"prompt_tokens": 6, "completion_tokens": 2}})


def test_vllm_weighs_both_texts_in_one_request_and_a_tie_prefers_neither(server):
    server.queue(weighed([-2.0, -1.0], [-1.0, -1.5]), weighed([-1.0], [-1.0]), "hello")
    replies = load_model("openai:served", WEIGHING).complete([TWO_TEXTS, TWO_TEXTS, Request.of("Hello?")])
    assert [reply.text for reply in replies] == ["6 hens", "", "hello"] and replies[0].input_tokens == 6
    assert [seen.path for seen in server.requests] == ["/v1/completions"] * 2 + ["/v1/chat/completions"]
    sent = {"model": "served", "prompt": ["5 hens", "6 hens"], "prompt_logprobs": 0, "max_tokens": 1}
    assert server.requests[0].body == sent


@pytest.mark.parametrize("response", [Fault(200, {"choices": [{"index": 0, "text": "x"}]}), Fault(400, "no lists")])
def test_a_server_that_cannot_weigh_stops_the_run(server, response):
    server.queue(response)
    with pytest.raises(ServiceError, match="prompt_logprobs is for vLLM"):
        load_model("openai:served", WEIGHING).complete([TWO_TEXTS])


def test_texts_to_weigh_are_priced_and_leave_the_stored_chat_replies_valid(server):
    assert most_input_tokens(Request.continuing("", choices=("a" * 500, "b" * 500))) > 1000
    assert load_model("openai:served", WEIGHING).identity() == load_model("openai:served").identity()
