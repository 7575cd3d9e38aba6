"""A transformers model's linear layers in 8 bits, for x86 processors.

A few inputs of a language model's layers are hundreds of times larger than the rest, and rounding to their scale would
wipe the rest out. So each input's usual value is multiplied exactly, its spread is shared with its weights, and both
are turned by a Fourier transform, which keeps their products and spreads what is still large over all positions.
"""

import gc
import warnings
from collections.abc import Callable
from functools import partial
from typing import Any

import torch
from more_itertools import divide

from helpers.core.errors import InputError
from helpers.models.local.batches import return_freed_memory

# Shows the usual values. Another text would give other replies under the same identity.
SAMPLE = (
    "A train leaves Oslo at 9:40 and covers 120 km. Which of these is its speed?\n\n"
    "A. 60 km/h\nB. We can't tell, since the story doesn't say when it arrives."
)
_PRODUCT = "linear_with_input_q_dq_qweight_dq_output_fp32"
# x86 without VNNI adds two products of an unsigned input and a weight in 16 bits, and 2 × 255 × 63 still fits.
_LARGEST_INPUT, _LARGEST_WEIGHT = 127, 63
_TINY = 1e-12
_ROWS_AT_ONCE = 1024  # of weights, to keep their float copies small
_LOADINGS = 4  # Loading only maps the file, and what has been read stays in memory until its map is dropped.


def is_supported() -> bool:
    return "fbgemm" in torch.backends.quantized.supported_engines and hasattr(torch.ops.quantized, _PRODUCT)


def check_supported() -> None:
    if not is_supported():
        raise InputError(
            "precision=int8 needs an x86 processor and a PyTorch with FBGEMM's 8-bit products. "
            "Leave it out, or run a quantised model through ollama:."
        )


@torch.no_grad()
def in_eight_bits(load: Callable[[], Any], sample: dict[str, Any]) -> Any:
    """The model that `load` gives, with `sample` as its input. The output layer and all else become float32."""
    inputs, model = _inputs_of_layers(load(), sample), load()
    for part in divide(_LOADINGS, list(inputs)):
        gc.collect()  # An earlier one may refer to itself, and so keep its map.
        source = load()
        for name in part:
            model.set_submodule(name, _Linear(source.get_submodule(name), inputs[name]))
            return_freed_memory()
        del source
    gc.collect()
    if type(output := model.get_output_embeddings()) is torch.nn.Linear and torch.backends.mkldnn.is_available():
        output.forward = partial(_through_onednn, output)
    return model.float()


def _through_onednn(layer: Any, inputs: Any) -> Any:
    """The same float32 products. For a few rows, PyTorch's usual library can take longer than all the other layers."""
    return torch.ops.mkldnn._linear_pointwise(inputs, layer.weight, layer.bias, "none", [], "")  # noqa: SLF001


def _inputs_of_layers(model: Any, sample: dict[str, Any]) -> dict[str, Any]:
    """A layer that the model never calls has none, and so stays as it is."""
    inputs = {}

    def note(name: str, _: Any, given: tuple[Any, ...]) -> None:
        rows = given[0].flatten(end_dim=-2)
        inputs[name] = rows[len(rows) > 1 :].float()  # A text's first token is unlike all others.

    for name, layer in model.named_modules():
        if type(layer) is torch.nn.Linear and layer is not model.get_output_embeddings():
            layer.register_forward_pre_hook(partial(note, name))
    model(**sample)
    return inputs


class _Linear(torch.nn.Module):
    """Each token has a scale of its own, so its result doesn't depend on its batch."""

    def __init__(self, layer: Any, inputs: Any) -> None:
        super().__init__()
        width, parts = layer.in_features, layer.weight.split(_ROWS_AT_ONCE)
        self._usual = inputs.mean(0)
        self._offset = torch.cat([rows.float() @ self._usual for rows in parts])
        self._offset += 0 if layer.bias is None else layer.bias
        spread = inputs.var(0, correction=0)
        weight = torch.stack([rows.float().square().sum(0) for rows in parts]).sum(0)
        shares = ((weight + weight.mean() / 100 + _TINY) / (spread + spread.mean() + _TINY)) ** 0.25
        # Random signs keep a pattern in the inputs from gathering in one frequency.
        self._factors = shares * (torch.randint(2, (width,), generator=torch.Generator().manual_seed(0)) * 2 - 1)
        counts = torch.ones(width // 2 + 1, 2)
        counts[1 : (width + 1) // 2] = 2  # these frequencies stand for their mirror images too
        whole = torch.empty((layer.out_features, counts.numel()), dtype=torch.int8)
        scales = torch.empty(layer.out_features, 1)
        for rows, rounded, scale in zip(parts, whole.split(_ROWS_AT_ONCE), scales.split(_ROWS_AT_ONCE), strict=True):
            turned = _turned(rows / self._factors).mul_(counts.flatten())
            scale.copy_(_largest(turned) / _LARGEST_WEIGHT)
            rounded.copy_(turned.div_(scale).round_())
        with warnings.catch_warnings(action="ignore"):  # PyTorch means to retire quantised tensors
            zeros = torch.zeros(len(scales), dtype=torch.long)
            weights = torch._make_per_channel_quantized_tensor(whole, scales[:, 0].double(), zeros, 0)  # noqa: SLF001
        self._packed = torch.ops.quantized.linear_prepack(weights, None)

    def forward(self, inputs: Any) -> Any:
        turned = _turned((inputs - self._usual).mul_(self._factors))
        largest = _largest(turned)
        product = getattr(torch.ops.quantized, _PRODUCT)(turned.div_(largest), 1 / _LARGEST_INPUT, 128, self._packed)
        return product.mul_(largest).add_(self._offset)


def _turned(rows: Any) -> Any:
    return torch.view_as_real(torch.fft.rfft(rows, norm="ortho")).flatten(-2)


def _largest(rows: Any) -> Any:
    return rows.abs().amax(-1, keepdim=True).clamp_(min=_TINY)
