"""Grades an input and a patch on fresh hosts."""
