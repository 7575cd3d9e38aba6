"""Loading a checkpoint into CTranslate2, which needs it converted once and never needs torch."""

import os
import shutil
import sys
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from typing import Any

import ctranslate2
import numpy as np
from filelock import FileLock

from helpers.core.errors import InputError
from helpers.core.workbench import cache_folder
from helpers.models.local.checkpoint import Checkpoint

CONVERTER_VERSION = 1  # raise it when architectures.py writes something else
MOST_WORKERS = 8
# Measured to be about as near to float32 where 8-bit sums overflow as where they don't: see docs/embedded-models.md.
_BEAR_OVERFLOW = ("google/flan-t5-base", "sentence-transformers/all-MiniLM-L6-v2")


def device() -> str:
    return "cuda" if ctranslate2.get_cuda_device_count() else "cpu"


def identity() -> dict[str, Any]:
    return {"backend": "ctranslate2", "precision": "int8", "converter": CONVERTER_VERSION}


def converted_path(checkpoint: Checkpoint) -> Path:
    label = f"{Path(checkpoint.repository or 'folder').name}-{checkpoint.revision[:16]}"
    return cache_folder() / "models" / f"{label}-int8-v{CONVERTER_VERSION}"


def converted(checkpoint: Checkpoint) -> Path:
    """The folder of the converted model."""
    return _made_once(converted_path(checkpoint), partial(_convert, checkpoint))


def start(runner: type, checkpoint: Checkpoint) -> Any:
    """A `Translator` or an `Encoder`. On a CPU, cores work on different texts, which beats sharing each text."""
    folder, cores = converted(checkpoint), _cores()
    workers = min(cores, MOST_WORKERS) if device() == "cpu" else 1
    try:
        return runner(
            str(folder),
            device=device(),
            compute_type=compute_type(checkpoint),
            inter_threads=workers,
            intra_threads=cores // workers,
            max_queued_batches=-1,
        )
    except (RuntimeError, ValueError) as error:
        raise InputError(f"Could not load {folder}: {error}. Delete that folder to convert the model again.") from error


def compute_type(checkpoint: Checkpoint) -> str:
    """How the 8-bit weights are multiplied. On a GPU plain "int8" may mean float16 between layers, too small for T5."""
    if "int8_float32" not in ctranslate2.get_supported_compute_types(device()):
        return "float32"
    is_safe = device() == "cuda" or checkpoint.repository in _BEAR_OVERFLOW or not sums_overflow()
    return "int8_float32" if is_safe else "float32"


@cache
def sums_overflow() -> bool:
    """Whether this CPU adds pairs of 8-bit products in 16 bits and clips the sum, as x86 without VNNI does.

    That depends on the maths library as well as on the processor, so it is tried and not looked up.
    """
    folder = str(_made_once(cache_folder() / "models" / "overflow-probe-v1", _save_probe))
    encoders = (ctranslate2.Encoder(folder, compute_type=kind, intra_threads=1) for kind in ("int8_float32", "float32"))
    found, right = (as_array(encoder.forward_batch([[0] * 16]).last_hidden_state) for encoder in encoders)
    return not np.allclose(found, right, rtol=0.01)


def batching() -> dict[str, Any]:
    """On a CPU each text runs alone: it is as quick, and its result can't depend on its neighbours."""
    return {"max_batch_size": 1} if device() == "cpu" else {"max_batch_size": 8192, "batch_type": "tokens"}


def as_array(view: Any) -> np.ndarray:
    """A copy of CTranslate2's tensor, from whichever device it is on."""
    return np.array(view if view.device == "cpu" else view.to_device(ctranslate2.Device.cpu))


def _cores() -> int:
    if (chosen := os.environ.get("OMP_NUM_THREADS", "")).isdecimal() and int(chosen):
        return int(chosen)
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def _made_once(folder: Path, write: Callable[[Path], None]) -> Path:
    """The folder appears whole, and one process writes it while the others wait."""
    if folder.is_dir():
        return folder
    draft = folder.with_name(f".{folder.name}.draft")
    try:
        folder.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(f"{folder}.lock"):
            if not folder.is_dir():
                shutil.rmtree(draft, ignore_errors=True)
                try:
                    draft.mkdir()
                    write(draft)
                    draft.rename(folder)
                finally:
                    shutil.rmtree(draft, ignore_errors=True)
    except OSError as error:
        raise InputError(
            f"Could not write {folder}: {error.strerror or error}. Free some space, or set UNMASK_CACHE to a folder."
        ) from error
    return folder


def _convert(checkpoint: Checkpoint, folder: Path) -> None:
    from helpers.models.local import architectures  # its `ctranslate2.specs` imports torch where that is installed

    checkpoint.weight_files()
    print(f"Converting {checkpoint.name} for CTranslate2 (once), into {converted_path(checkpoint)}.", file=sys.stderr)
    architectures.save(checkpoint, folder)


def _save_probe(folder: Path) -> None:
    from helpers.models.local import architectures

    architectures.save_probe(folder)
