"""Runs one episode of whichever game it is handed."""
