"""Reaching a provider, and checking that it works."""
