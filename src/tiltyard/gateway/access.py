"""From a model's name to its provider, key and prices; and the variables that point a host at the gateway."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from urllib.parse import urlsplit

from tiltyard.core.errors import BadInput
from tiltyard.core.models import Api, ModelAccess, Prices, Provider, Usage
from tiltyard.core.validation import validate
from tiltyard.gateway.apis import APIS, DEFAULT_API
from tiltyard.gateway.apis.base import WireApi
from tiltyard.gateway.provider.connection import Connection, read_connection

_SEARCHING = re.compile(r":online\b|-search-(preview|api)|(^|/)sonar\b|groq/compound")


@dataclass(frozen=True)
class Upstream:
    """`access` may be published. `key` goes to the provider and nowhere else, and is empty if it needs none."""

    access: ModelAccess
    key: str = field(repr=False)
    connection: Connection = field(default_factory=Connection, repr=False)


def resolve(
    model: str,
    provider: Provider | None,
    environment: Mapping[str, str],
    *,
    budget_usd: float | None,
    overrides: Mapping[str, Prices] | None = None,
    also: Sequence[str] = (),
    speaks: Api | None = None,
) -> Upstream:
    """`also` names more models of the same provider. `speaks` is the API of a harness that knows only one."""
    provider, overrides = provider or Provider(), overrides or {}
    api = _choose_api(model, provider, environment, speaks)
    vendor = api.vendor
    if provider.base_url:
        base_url = _checked_url(provider.base_url, "provider.base_url")
    else:
        base_url = _checked_url(environment.get(vendor.url_variable) or vendor.base_url, vendor.url_variable)
    # An address from a file gets only the key that the file names, never the vendor's by default.
    usual = () if provider.base_url or provider.key_command else vendor.key_variables
    connection = read_connection(provider, environment)
    key_env, key = _key(model, (provider.key_env,) if provider.key_env else usual, environment)
    models = {name: _prices(name, overrides.get(name), base_url) for name in (model, *also)}
    for name, prices in models.items():
        if _SEARCHING.search(name):
            raise BadInput(f'the model "{name[:80]}" searches the web, which a sealed network forbids. Choose another.')
        if (prices is None or not prices.priced) and budget_usd is not None:
            raise BadInput(
                f'no price is known for the model "{name[:80]}", so a budget cannot be enforced. '
                "Check its name, or give its prices in an entrant file."
            )
        if prices is not None and budget_usd is None and prices.cost(Usage(input=10**6, output=10**6)):
            raise BadInput(f'the model "{name[:80]}" costs money. Give each seat a limit with --budget USD.')
    fields = {"model": model, "api": api.name, "base_url": base_url, "key_env": key_env, "models": models}
    renames = api.needs_new_limit_name(model, base_url)
    return Upstream(validate(ModelAccess, fields | {"new_limit_name": renames}, lambda _: "entrant"), key, connection)


def _prices(model: str, given: Prices | None, base_url: str) -> Prices | None:
    if given and given.priced:
        return given
    # The price list is slow to import, and an entrant that gives its API and its prices never needs it.
    from tiltyard.gateway.spending import price_list

    if (listed := price_list.look_up(model, base_url)) is None or given is None:
        return given or listed
    return listed.model_copy(update=given.model_dump(include={"context_window", "max_output"}, exclude_none=True))


def _choose_api(model: str, provider: Provider, environment: Mapping[str, str], speaks: Api | None) -> WireApi:
    if provider.api and speaks and APIS[provider.api].vendor is not APIS[speaks].vendor:
        raise BadInput(f"this harness speaks only the {speaks} API, and provider.api is {provider.api}.")
    if provider.api:
        return APIS[speaks or provider.api]
    from tiltyard.gateway.spending import price_list

    maker = price_list.maker(model)
    native = next((api for api in APIS.values() if api.vendor.maker == maker), None)
    wanted = APIS[speaks] if speaks else native or DEFAULT_API
    if provider.base_url or environment.get(wanted.vendor.url_variable):
        needed = (api for api in APIS.values() if api.needed_by(model))
        return wanted if speaks else next(needed, APIS[wanted.fallback or wanted.name])
    if native is None:
        raise BadInput(
            f'unknown model "{model[:80]}". Check its name, or say where it is served: '
            "give provider: {api, base_url, key_env} in an entrant file."
        )
    if native.vendor is not wanted.vendor:
        raise BadInput(
            f'this harness speaks only the {wanted.name} API, which the maker of "{model[:80]}" does not serve. '
            "Choose another harness, or give a provider in an entrant file."
        )
    return wanted


def _checked_url(url: str, origin: str) -> str:
    """The message leaves the address out, since a bad one may hold a secret."""
    try:
        parts = urlsplit(url)
        valid = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        valid = False
    if not valid or "@" in parts.netloc or re.search(r"[^!-~]|[?#]", url):
        raise BadInput(
            f"{origin} must be an http or https address with no password or query, such as https://host/v1. "
            "A query goes under the provider's `query`, in an entrant file."
        )
    return url.rstrip("/")


def _key(model: str, variables: Sequence[str], environment: Mapping[str, str]) -> tuple[str | None, str]:
    for name in variables:
        if not re.fullmatch(r"[A-Za-z_]\w{0,79}", name, re.ASCII):
            raise BadInput("provider.key_env must be the name of an environment variable, not the key itself.")
        if key := environment.get(name, "").strip():
            if not re.fullmatch(r"[!-~]+", key):
                raise BadInput(f"{name} holds spaces or other characters that no key has. Set it again.")
            return name, key
    if variables:
        raise BadInput(f'the model "{model[:80]}" needs a key. Set {variables[0]} in the environment.')
    return None, ""


def host_environment(url: str, token: str) -> dict[str, str]:
    """The usual variables of every provider, for a server at `url`, such as http://127.0.0.1:1022."""
    variables = {api.vendor.url_variable: api.vendor.base_url_at(url) for api in APIS.values()}
    return variables | {api.vendor.key_variables[0]: token for api in APIS.values()}
