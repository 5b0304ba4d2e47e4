"""For each wire API that `basic` speaks: pydantic-ai's model, and how efforts and options become its settings.

Each vendor has a module, because its library takes seconds to import and a seat needs only one.
"""

from abc import ABC, abstractmethod
from typing import Any

import httpx2
from pydantic_ai.messages import ModelResponse
from pydantic_ai.models import Model

from tiltyard.agents.basic import BasicOptions
from tiltyard.core.agent import EFFORTS, Endpoint
from tiltyard.core.models import Api, ModelAccess

RequestSettings = dict[str, Any]


class Dialect(ABC):
    """`no_field` names the options that the API cannot carry."""

    no_field: tuple[str, ...] = ()

    def __init__(self, access: ModelAccess) -> None:
        self.access = access

    @property
    def api(self) -> Api:
        """The API over which this model is best reached."""
        return self.access.api

    @abstractmethod
    def model(self, effort: str | None, gateway: Endpoint, http: httpx2.AsyncClient) -> Model: ...

    def efforts(self) -> dict[str, RequestSettings]:
        """The efforts that can be sent to this model, each as a different request.

        The library's `thinking` drops or rounds an effort by the model's name, so it is used only to choose a number of
        tokens for the older models that take one.
        """
        return {effort: {"openai_reasoning_effort": effort} for effort in EFFORTS}

    def can_require_tools(self, effort: str | None) -> bool:
        return True

    def own_settings(self, options: BasicOptions) -> RequestSettings:
        return {}

    def ended(self, response: ModelResponse) -> bool:
        """Whether a streamed reply arrived to its end."""
        reason = response.finish_reason or (response.provider_details or {}).get("finish_reason")
        return response.state == "complete" and bool(reason)
