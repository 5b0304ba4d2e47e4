"""What the gateway and the scripted server need to know of a wire API."""

import json
import re
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal
from urllib.parse import urlsplit

from tiltyard.core.models import Api, ModelAccess
from tiltyard.gateway.apis.conversation import FittedTurn, Message, OfferedTool, offered_tools
from tiltyard.gateway.apis.reply import ParsedReply, error_in, events, note_error
from tiltyard.gateway.bodies import FieldPath, Json

Purpose = Literal["generate", "count", "compact"]
# Marks the gateway's own request to a provider.
CONTROL_HEADER = "x-tiltyard-control"
VERTEX_PATHS = ("/publishers/google", "/publishers/anthropic")
_ERROR_NAMES = {
    400: ("invalid_request_error", "INVALID_ARGUMENT"),
    401: ("authentication_error", "UNAUTHENTICATED"),
    402: ("billing_error", "FAILED_PRECONDITION"),
    403: ("permission_error", "PERMISSION_DENIED"),
    404: ("not_found_error", "NOT_FOUND"),
    413: ("request_too_large", "INVALID_ARGUMENT"),
    429: ("rate_limit_error", "RESOURCE_EXHAUSTED"),
    529: ("overloaded_error", "UNAVAILABLE"),
}


def error_names(status: int) -> tuple[str, str]:
    """The error's type as OpenAI and Anthropic name it, and as Google does."""
    return _ERROR_NAMES.get(status, ("api_error", "INTERNAL") if status >= 500 else _ERROR_NAMES[400])


@dataclass(frozen=True)
class Vendor:
    """A seat may use every API of its provider's vendor. `maker` is the vendor's id in the price list.

    `sent_headers` and `returned_headers` are patterns for the headers that may pass through the gateway.
    """

    maker: str
    base_url: str
    url_variable: str
    key_variables: tuple[str, ...]
    key_header: str
    sent_headers: str
    returned_headers: str = ""

    def base_url_at(self, server: str) -> str:
        return server + urlsplit(self.base_url).path


@dataclass(frozen=True)
class Route:
    """`model` and `streams` are set where the path says so, and not the body."""

    path: str
    api: "WireApi"
    purpose: Purpose
    model: str | None = None
    streams: bool = False


class WireApi(ABC):
    name: Api
    vendor: Vendor
    paths: Mapping[str, Purpose] = {}
    passed_queries: tuple[tuple[str, str], ...] = ()
    # The API to choose instead, at an address that is not the vendor's.
    fallback: Api | None = None
    # Whether a server of this API may have a path that tells its context window.
    may_tell_window = True

    # Where a request states each thing. The first limit is the newest name, and the last the most widely known.
    turns_field = "messages"
    limit_fields: tuple[FieldPath, ...]
    effort_field: FieldPath
    model_fields: tuple[FieldPath, ...] = (("model",),)
    choices_field: FieldPath = ("n",)
    thinking_field: FieldPath = ("thinking", "budget_tokens")
    # The field that must be true for a stream to report its usage.
    stream_usage_field: FieldPath = ()
    model_prefix = ""
    takes_snake_case = False
    least_limit = 1
    limit_covers_thinking = False
    # The most that one inline image counts for, however well it compresses.
    image_tokens = 8000

    # Screening. A pattern for the types of tool that a client runs itself, and the types that only name such a tool.
    client_tool_types = "function"
    tool_reference_types: tuple[str, ...] = ()
    # For an API whose objects have no `type`: the only keys, folded, that a tool may have.
    untyped_tool_keys: tuple[str, ...] = ()
    takes_bare_functions = False

    control_headers: Mapping[str, str] = {}

    # For the scripted server. Clients know a full context window by the words of `overflow_message`.
    overflow_message: str
    streams_overflow = False
    count_field = "input_tokens"
    closing_frames: tuple[str, ...] = ()

    def route(self, path: str) -> Route | None:
        return Route(path, self, self.paths[path]) if path in self.paths else None

    def needed_by(self, model: str) -> bool:
        """Whether to choose this API for the model, wherever it is served."""
        return False

    def needs_new_limit_name(self, model: str, base_url: str) -> bool:
        return False

    def address(self, base_url: str, target: str, headers: Mapping[str, str], body: bytes) -> tuple[str, bytes]:
        """The provider's URL for `target`, which is an allowed path and its query, and the body to send there."""
        return re.sub(r"/v1(beta)?$", "", base_url) + target, body

    @abstractmethod
    def error_body(self, status: int, message: str, code: str | None = None) -> Json: ...

    @abstractmethod
    def control_request(
        self, access: ModelAccess, text: str, limit: int, tool: Json | None, effort: str | None
    ) -> tuple[str, Json]:
        """A path and a body. The `tool` has a name, a description and parameters."""

    @abstractmethod
    def read_messages(self, body: Json) -> Iterator[Message]:
        """The conversation in a request."""

    def read_tools(self, body: Json) -> Iterator[OfferedTool]:
        return offered_tools(body.get("tools"))

    @abstractmethod
    def read_event(self, reply: ParsedReply, event: Json) -> None:
        """Adds to `reply` what a whole response says, or one event of a stream."""

    @abstractmethod
    def as_request(self, stream: Sequence[Json]) -> Json:
        """A response's first choice, as a client would send it back in its next request."""

    @abstractmethod
    def read_reasoning(self, stream: Sequence[Json]) -> Iterator[str | None]:
        """The pieces of the reasoning in a response's first choice."""

    def read_response(self, body: bytes) -> ParsedReply:
        reply = ParsedReply()
        for event in events(body):
            self.read_event(reply, event)
            if error := error_in(event):
                note_error(reply, error)
        return reply

    @abstractmethod
    def write(self, answer: FittedTurn) -> tuple[Json, list[Json]]:
        """A scripted answer as a whole body, and as a stream's events."""

    def error_event(self, body: Json) -> Json:
        return body

    def frames(self, stream: list[Json], path: str) -> tuple[str, list[str]]:
        """A stream's content type, and the text of each event."""
        named = ((f"event: {event['type']}\n" if "type" in event else "", event) for event in stream)
        return "text/event-stream", [f"{name}data: {json.dumps(event)}\n\n" for name, event in named]
