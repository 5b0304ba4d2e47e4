"""Runs a task's checker, and tells the checker's own slips from a side's failures."""
