"""`azure:DEPLOYMENT`: Azure OpenAI, by its v1 route unless an API version is named."""

import re
from dataclasses import replace
from datetime import datetime
from typing import Any

from unmask.core.errors import InputError
from unmask.core.workbench import Readiness, variables_set
from unmask.models.endpoint import Endpoint, address_from, choose_endpoint
from unmask.models.options import ModelOptions
from unmask.models.prices import Price
from unmask.models.providers.openai import OpenAIModel

_FIRST_WITH_COMPLETION_CAP = "2024-09-01"


class AzureModel(OpenAIModel):
    provider = "azure"

    def __init__(self, spec: str, options: ModelOptions, endpoint: Endpoint) -> None:
        super().__init__(spec, options, endpoint)
        self.sent_name = self.name

    def identity(self) -> dict[str, Any]:
        return {**super().identity(), "deployment": self.name, "api_version": self.options.api_version or "v1"}

    def list_price_at(self, when: datetime) -> Price | None:
        # A deployment can be named after one model and serve another.
        return super().list_price_at(when) if self.options.model else None

    def batches(self) -> None:
        return None

    def missing_model_fix(self) -> str:
        return "After azure: comes the name of a deployment in this resource, which need not be the model's."

    def _path(self, body: dict[str, Any]) -> str:
        if self.options.api_version:
            return f"/openai/deployments/{self.name}/chat/completions?api-version={self.options.api_version}"
        return "/openai/v1/chat/completions"

    def _request_options(self) -> Any:
        import openai

        return {"headers": {"api-key": self.endpoint.key(), "Authorization": openai.omit}}


def load(spec: str, options: ModelOptions) -> AzureModel:
    usual_url = _resource(address_from("AZURE_OPENAI_ENDPOINT") or "")
    if not (options.base_url or usual_url):
        raise InputError(
            f"{spec} needs an address such as https://NAME.openai.azure.com. "
            "Set AZURE_OPENAI_ENDPOINT, or the model option base_url."
        )
    if options.base_url:
        options = replace(options, base_url=_resource(options.base_url))
    if options.api_version and options.api_version < _FIRST_WITH_COMPLETION_CAP and not options.max_tokens_field:
        options = replace(options, max_tokens_field="max_tokens")
    # Never the usual endpoint of the openai package, whose headers belong to an account elsewhere.
    endpoint = replace(choose_endpoint(options, usual_url, "AZURE_OPENAI_API_KEY"), is_usual=False)
    return AzureModel(spec, options, endpoint)


def readiness() -> list[Readiness]:
    return [variables_set("Azure", "AZURE_OPENAI_ENDPOINT", "AZURE_OPENAI_API_KEY")]


def _resource(url: str) -> str:
    return re.sub(r"(?<!/)/openai(/v1)?$", "", url)
