"""The wire APIs. To add one, write a module here that defines `API`, and name it in `core.models.WIRE_APIS`."""

from importlib import import_module

from tiltyard.core.models import WIRE_APIS, Api
from tiltyard.gateway.apis.base import Route, WireApi

APIS: dict[Api, WireApi] = {name: import_module(f"{__name__}.{name}").API for name in WIRE_APIS}
# For a server or a path that is not known, since nearly every server and client has this one.
DEFAULT_API = APIS["chat"]
KEY_HEADERS = {api.vendor.key_header for api in APIS.values()}


def find_route(path: str) -> Route | None:
    return next(filter(None, (api.route(path) for api in APIS.values())), None)
