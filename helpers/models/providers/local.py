"""`local:NAME`, a Hugging Face text model or a folder, run in this process."""

from helpers.models.base import Model
from helpers.models.local.model import LocalModel
from helpers.models.options import ModelOptions


def load(spec: str, options: ModelOptions) -> Model:
    return LocalModel(spec, options)
