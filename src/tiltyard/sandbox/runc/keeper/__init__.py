"""The keeper: pid 1 of an episode's namespaces. When it ends, the kernel ends everything that it made.

It runs as a program of its own on the standard library alone, so it starts in milliseconds. Every import is at the top
of a module: once it has changed user it may no longer be able to read the Python installation.
"""
