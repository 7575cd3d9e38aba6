"""`local:NAME`, a Hugging Face text model or a folder, run in this process."""

from helpers.core.readiness import Readiness
from helpers.models import EMBEDDED_MODEL
from helpers.models.base import Model
from helpers.models.local.checkpoint import cached_checkpoint
from helpers.models.local.model import LocalModel
from helpers.models.options import ModelOptions


def load(spec: str, options: ModelOptions) -> Model:
    return LocalModel(spec, options)


def readiness() -> list[Readiness]:
    from helpers.models.local import runtime

    name = EMBEDDED_MODEL.partition(":")[2]
    checkpoint = cached_checkpoint(name)
    if checkpoint and runtime.converted_path(checkpoint).is_dir():
        embedded = Readiness("Embedded model", True, f"{name}, in {runtime.converted_path(checkpoint)}")
    elif checkpoint and checkpoint.has_weights:
        embedded = Readiness("Embedded model", True, f"{name}, downloaded; converted on first use")
    else:
        embedded = Readiness("Embedded model", False, f"{name} (1 GB) is fetched from Hugging Face on first use")
    has_gpu = runtime.device() == "cuda"
    detail = "local models run on it, by CUDA" if has_gpu else "no CUDA device, so the embedded model runs on the CPU"
    return [embedded, Readiness("GPU", has_gpu, detail)]
