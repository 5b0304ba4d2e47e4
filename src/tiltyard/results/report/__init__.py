"""Turns a folder of bundles into findings, and compares two such folders."""
