"""Plays a season, on this machine or a cluster."""
