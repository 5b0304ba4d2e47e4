"""Runs a service's containers in a production host, which has no engine.

It needs only the standard library and core's reader of Dockerfiles, which is copied in beside it.
"""
