"""Agents that can take a seat in any game."""
