"""A pytest plug-in that keeps Python from repeating its start-up work. It loads before any test module."""

import gc
import os
import sys

import pytest

# Python's container images set this, and then each of the suites' hundreds of commands compiles Tiltyard anew.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
sys.dont_write_bytecode = False


@pytest.hookimpl(wrapper=True)
def pytest_collection():
    """It imports millions of objects that live to the end, so searching them for garbage is waste."""
    gc.disable()
    try:
        return (yield)
    finally:
        gc.freeze()
        gc.enable()
