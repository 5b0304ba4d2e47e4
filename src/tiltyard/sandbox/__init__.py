"""Deployers, and the conformance suite that every one of them must pass."""
