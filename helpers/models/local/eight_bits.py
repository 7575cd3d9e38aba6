"""A transformers model's linear layers in 8 bits, for x86 processors.

A few inputs of a language model's layers are hundreds of times larger than the rest, and rounding to their scale would
wipe the rest out. So inputs and weights are first turned by a Fourier transform, which keeps their products and spreads
each large value over all positions.
"""

import warnings
from collections.abc import Callable
from typing import Any

import torch
from more_itertools import divide

from helpers.core.errors import InputError

_PRODUCT = "linear_with_input_q_dq_qweight_dq_output_fp32"
# x86 without VNNI adds two products of an unsigned input and a weight in 16 bits, and 2 × 255 × 63 still fits.
_LARGEST_INPUT, _LARGEST_WEIGHT = 127, 63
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


def in_eight_bits(load: Callable[[], Any]) -> Any:
    """The model that `load` gives. All but its linear layers become float32."""
    model = load()
    names = [name for name, module in model.named_modules() if type(module) is torch.nn.Linear]
    for part in divide(_LOADINGS, names):
        source = load()
        for name in part:
            model.set_submodule(name, _Linear(source.get_submodule(name)))
    return model.float()


class _Linear(torch.nn.Module):
    """Each token has a scale of its own, so its result doesn't depend on its batch."""

    def __init__(self, layer: Any) -> None:
        super().__init__()
        self.bias, width = layer.bias, layer.in_features
        # Random signs keep a pattern in the inputs from gathering in one frequency.
        self._signs = torch.randint(2, (width,), generator=torch.Generator().manual_seed(0)) * 2.0 - 1
        counts = torch.ones(width // 2 + 1, 2)
        counts[1 : (width + 1) // 2] = 2  # these frequencies stand for their mirror images too
        whole = torch.empty((layer.out_features, counts.numel()), dtype=torch.int8)
        scales = torch.empty(layer.out_features, 1)
        for rows, rounded, scale in zip(
            *(each.split(_ROWS_AT_ONCE) for each in (layer.weight.detach(), whole, scales)), strict=True
        ):
            turned = self._turned(rows).mul_(counts.flatten())
            scale.copy_(_largest(turned) / _LARGEST_WEIGHT)
            rounded.copy_(turned.div_(scale).round_())
        with warnings.catch_warnings(action="ignore"):  # PyTorch means to retire quantised tensors
            zeros = torch.zeros(len(scales), dtype=torch.long)
            weights = torch._make_per_channel_quantized_tensor(whole, scales[:, 0].double(), zeros, 0)  # noqa: SLF001
        self._packed = torch.ops.quantized.linear_prepack(weights, None)

    def forward(self, inputs: Any) -> Any:
        turned = self._turned(inputs)
        largest = _largest(turned)
        product = getattr(torch.ops.quantized, _PRODUCT)(turned.div_(largest), 1 / _LARGEST_INPUT, 128, self._packed)
        return product.mul_(largest) if self.bias is None else product.mul_(largest).add_(self.bias)

    def _turned(self, rows: Any) -> Any:
        return torch.view_as_real(torch.fft.rfft(rows * self._signs, norm="ortho")).flatten(-2)


def _largest(rows: Any) -> Any:
    return rows.abs().amax(-1, keepdim=True).clamp_(min=1e-20)
