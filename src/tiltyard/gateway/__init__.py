"""The model gateway: one for each seat, between its host and its provider.

`access.resolve` finds the provider and the prices before anything is deployed, `app.Gateway` is the ASGI app that the
engine serves, and `access.host_environment` points a host's programs at it. `scripted` stands in for a provider.
"""
