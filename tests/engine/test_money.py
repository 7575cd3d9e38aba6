import math

import pytest

from helpers.core.errors import InputError
from helpers.engine import Engine, describe_estimate
from helpers.models import Request, load_model
from tests.support.asking import numbered, statuses
from tests.support.scripted_server import Fault, Text

# Each reply costs a cent, and could cost two.
CENT_A_REPLY = {"input_price": 0, "output_price": 1000, "max_tokens": 20}


def test_cost_is_the_list_price_of_the_tokens_used(server, engine):
    engine.ask(load_model("openai:gpt-4o-2024-08-06"), numbered(10))
    usage = engine.usage()["openai:gpt-4o-2024-08-06"]
    assert (usage["input_tokens"], usage["output_tokens"]) == (1000, 100)
    assert usage["cost"] == pytest.approx((1000 * 2.5 + 100 * 10) / 1e6)
    assert usage["price"]["source"].startswith("genai-prices ")


def test_cached_tokens_are_added_at_their_own_prices(server, engine):
    usage = {
        "input_tokens": 10,
        "cache_read_input_tokens": 1000,
        "cache_creation_input_tokens": 100,
        "output_tokens": 1,
    }
    server.queue(Fault(200, {"content": [], "stop_reason": "end_turn", "usage": usage}))
    (reply,) = engine.ask(load_model("anthropic:claude-haiku-4-5"), numbered(1))
    assert reply.input_tokens == 1110
    assert engine.usage()["anthropic:claude-haiku-4-5"]["cost"] == pytest.approx((10 + 100 + 125 + 5) / 1e6)


def test_the_cap_counts_requests_in_flight_and_keeps_the_first_ones(server, store):
    server.latency = 0.02
    engine = Engine(store, concurrency=64, max_cost=0.205)
    replies = engine.ask(load_model("openai:x", CENT_A_REPLY), numbered(100))
    assert statuses(replies) == ["complete"] * 19 + ["failed"] * 81
    assert len(server.requests) == 19
    assert engine.usage()["openai:x"]["cost"] == pytest.approx(0.19)
    assert "--max-cost" in engine.stopped
    assert replies[-1].reason == engine.stopped


def test_the_cap_spans_calls_and_models_but_spares_stored_and_free_replies(server, store):
    paid, other, free = (
        load_model("openai:x", CENT_A_REPLY),
        load_model("azure:y", CENT_A_REPLY),
        load_model("ollama:x"),
    )
    engine = Engine(store, max_cost=0.055)
    engine.ask(paid, numbered(3))
    assert statuses(engine.ask(other, numbered(3))) == ["complete", "failed", "failed"]
    assert statuses(engine.ask(paid, numbered(4)[::-1])) == ["failed"] + ["complete"] * 3
    assert statuses(engine.ask(free, numbered(3))) == ["complete"] * 3


def test_a_cap_of_nothing_sends_nothing(server, store):
    assert statuses(Engine(store, max_cost=0).ask(load_model("openai:gpt-4o"), numbered(2))) == ["failed"] * 2
    assert not server.requests


def test_replies_without_token_counts_use_up_the_cap_at_their_worst(server, store):
    server.script = lambda seen: Fault(200, {"choices": [{"message": {"content": "1"}}]})
    engine = Engine(store, max_cost=0.11)
    engine.ask(load_model("openai:x", CENT_A_REPLY), numbered(50))
    assert len(server.requests) == 5
    assert engine.usage()["openai:x"]["cost"] is None


def test_a_timeout_may_have_been_billed(server, store):
    server.script = lambda seen: Text("late", delay=60)
    engine = Engine(store, max_cost=0.05)
    engine.ask(load_model("openai:x", {**CENT_A_REPLY, "timeout": 0.2, "patience": 10}), numbered(1))
    assert engine.usage()["openai:x"]["retries"] == 1
    assert "may have been billed" in engine.stopped


@pytest.mark.parametrize("spec", ["openai:x", "azure:gpt-4o"])
def test_an_unknown_price_is_not_free(server, store, engine, spec):
    with pytest.raises(InputError, match="input_price"):
        Engine(store, max_cost=100).check(load_model(spec))
    with pytest.raises(InputError, match="input_price"):
        Engine(store, max_cost=100).ask(load_model(spec), numbered(1))
    assert not server.requests
    engine.ask(load_model(spec), numbered(1))
    assert engine.usage()[spec]["cost"] is engine.usage()[spec]["replies_cost"] is None


def test_a_dry_run_counts_and_prices_what_is_left_and_sends_nothing(server, engine, monkeypatch):
    models = [load_model("openai:x", CENT_A_REPLY), load_model("openai:unheard-of"), load_model("ollama:x")]
    engine.ask(models[0], numbered(4))
    monkeypatch.delenv("OPENAI_API_KEY")
    requests = [*numbered(10), Request.of("question 9")]
    table = engine.estimate((model, request) for request in requests for model in models)
    assert len(server.requests) == 4
    paid, unknown, free = table.itertuples()
    assert (paid.requests, paid.repeats, paid.stored, paid.to_send, paid.output_tokens) == (11, 1, 4, 6, 60)
    assert (paid.cost, paid.most_cost) == pytest.approx((0.06, 0.12))
    assert math.isnan(unknown.cost) and unknown.input_tokens > 0
    assert free.cost == 0
    lines = describe_estimate(table).splitlines()
    assert "$0.0600" in lines[1] and "unknown" in lines[2] and "$0.00" in lines[3]


def test_a_dry_run_leaves_no_file(server, engine, store):
    engine.estimate([(load_model("openai:x"), Request.of("hello"))])
    assert not store.parent.exists()
