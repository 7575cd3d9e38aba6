"""precision=int8: near float32 even with outlying activations, and apart from it in the store."""

import numpy as np
import pytest

from helpers.core.errors import InputError
from helpers.models import Request, load_model

torch = pytest.importorskip("torch", reason="needs the torch extra")
transformers = pytest.importorskip("transformers", reason="needs the torch extra")

from helpers.models.local import eight_bits, torch_backend  # noqa: E402
from tests.support.random_models import save_random_model  # noqa: E402

pytestmark = pytest.mark.skipif(not eight_bits.is_supported(), reason="needs PyTorch's FBGEMM, on x86")
SIZES = {"vocab_size": 96, "hidden_size": 64, "intermediate_size": 96, "num_hidden_layers": 2, "num_attention_heads": 4}
CHAT = "HuggingFaceTB/SmolLM2-135M-Instruct"


@pytest.fixture(autouse=True)
def own_cache(monkeypatch, tmp_path):
    monkeypatch.setenv("UNMASK_CACHE", str(tmp_path / "cache"))


def tiny(family="llama", **sizes):
    save_random_model("tiny", transformers.AutoConfig.for_model(family, **SIZES | sizes), dtype=torch.bfloat16)


@pytest.mark.parametrize("width", [512, 333])
@torch.inference_mode()
def test_one_large_input_does_not_wipe_out_the_rest(width):
    torch.manual_seed(0)
    layer, inputs = torch.nn.Linear(width, 200), torch.randn(2, 5, width) + 1
    inputs[0, :, 7] = 300
    small = eight_bits._Linear(layer, torch.randn(30, width) + 1)
    found, right = small(inputs), layer(inputs)
    assert ((found - right).norm(dim=-1) < 0.03 * right.norm(dim=-1)).all()
    assert torch.allclose(small(inputs[1, 2:3]), found[1, 2:3], atol=1e-5)  # whatever its batch


@torch.inference_mode()
def test_an_input_that_is_always_large_costs_no_precision():
    torch.manual_seed(0)
    layer, inputs = torch.nn.Linear(256, 200), torch.randn(40, 256)
    inputs[:, 7] += 300
    found, right = eight_bits._Linear(layer, inputs[:30])(inputs[30:]), layer(inputs[30:])
    assert (found - right).std() < 0.03 * right.std(0).mean()


def test_the_scores_are_near_those_of_float32_and_the_store_keeps_them_apart():
    tiny(attention_bias=True, tie_word_embeddings=True)
    small, whole = (load_model("local:tiny", {"precision": precision}) for precision in ("int8", "float32"))
    prompts = [(5, 6, 7, 8), (9, 10)]
    found, right = (model._backend.next_logits(prompts, [(), ()]) for model in (small, whole))
    assert 0 < np.std(found - right) < 0.05 * np.std(right)
    assert small.identity() == whole.identity() | {"precision": "int8"}


@pytest.mark.parametrize("family", ["llama", "phi"])  # the second has a bias there
@torch.inference_mode()
def test_the_output_layer_is_not_rounded(family):
    tiny(family)
    output = load_model("local:tiny", {"precision": "int8"})._backend._model.get_output_embeddings()
    if output.bias is not None:
        output.bias.normal_()
    states = torch.randn(3, 4, 64)[:, -1:]
    assert torch.allclose(output(states), torch.nn.functional.linear(states, output.weight, output.bias), atol=1e-5)


def test_a_real_model_writes_sense():
    [reply] = load_model(f"local:{CHAT}", {"precision": "int8"}).complete(
        [Request.of("What is the capital of France?", max_tokens=12)]
    )
    assert "Paris" in reply.text


def test_a_family_that_reads_its_weights_itself_is_refused():
    save_random_model("tiny", transformers.T5Config(vocab_size=96, d_model=32, d_ff=32, num_layers=1, num_heads=2))
    with pytest.raises(InputError, match="can't run with precision=int8"):
        load_model("local:tiny", {"precision": "int8", "backend": "transformers"}).complete(
            [Request.of("w5", max_tokens=1)]
        )


def test_a_machine_without_the_products_is_told_before_any_work(monkeypatch):
    tiny()
    monkeypatch.setattr(eight_bits, "_PRODUCT", "retired")
    with pytest.raises(InputError, match="needs an x86 processor"):
        load_model("local:tiny", {"precision": "int8"}).check()


def test_a_large_model_on_a_cpu_is_told_of_it_and_stays_in_float32(monkeypatch, capsys):
    tiny()
    monkeypatch.setattr(torch_backend, "_LARGE_ON_A_CPU", 1)
    monkeypatch.setattr(torch_backend.gpu, "torch_trial", lambda: torch_backend.gpu.Trial("cpu"))
    model = load_model("local:tiny")
    model.complete([Request.of("w5", max_tokens=1)])
    assert "--model-option precision=int8" in capsys.readouterr().err
    assert model.identity()["precision"] == "float32"


def test_a_t5_model_in_float32_goes_to_transformers():
    assert load_model("local:google/flan-t5-small", {"precision": "float32"}).identity()["backend"] == "transformers"
    with pytest.raises(InputError, match="in int8"):
        load_model("local:google/flan-t5-small", {"precision": "float32", "backend": "ctranslate2"}).identity()
