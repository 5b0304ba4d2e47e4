"""Turns bundles into scores, summaries, rankings and reports. It imports no game."""
