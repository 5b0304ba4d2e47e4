"""Reads a seat's request, and refuses whatever would lead out of the sealed network or past the budget."""
