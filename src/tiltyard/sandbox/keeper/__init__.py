"""The keeper: an episode's router, and the process that acts on its hosts for the referee. When it ends, so do they.

It runs as a program of its own on the standard library alone, so it starts in milliseconds. Every import is at the top
of a module: once it has changed user or entered a host, it may no longer be able to read the Python installation.
"""
