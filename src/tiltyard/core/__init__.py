"""Frozen types, events and protocols. Nothing here does I/O."""
