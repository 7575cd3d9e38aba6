"""Models behind one interface. Only this folder knows a provider."""

import importlib
import pkgutil
from collections.abc import Mapping

from helpers.core.errors import InputError, unknown
from helpers.core.workbench import load_dotenv
from helpers.models import providers
from helpers.models.base import Item, Message, Model, PassingError, Reply, Request, ServiceError
from helpers.models.options import ModelOptions

__all__ = [
    "EMBEDDED_MODEL",
    "Item",
    "Message",
    "Model",
    "ModelOptions",
    "PassingError",
    "Reply",
    "Request",
    "ServiceError",
    "load_model",
]

EMBEDDED_MODEL = "local:google/flan-t5-base"


def load_model(
    spec: str, options: Mapping[str, object] | None = None, *, defaults: Mapping[str, object] | None = None
) -> Model:
    """The model that `spec` names. `options` win over the workbench's models.toml, and that over `defaults`."""
    prefix, _, name = spec.partition(":")
    if not name:
        raise InputError(f"{spec!r} is no model spec. Write PROVIDER:NAME, such as ollama:llama3.2:3b.")
    known = [module.name for module in pkgutil.iter_modules(providers.__path__)]
    if prefix not in known:
        raise unknown("model provider", prefix, known)
    load_dotenv()
    settings = ModelOptions(**{**(defaults or {}), **(options or {})})  # type: ignore[arg-type]
    model: Model = importlib.import_module(f"{providers.__name__}.{prefix}").load(spec, settings)
    return model
