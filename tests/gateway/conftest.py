import os
import re

import pytest


@pytest.fixture(autouse=True)
def no_real_provider(monkeypatch):
    """The providers' clients read these variables, and a test must reach nothing but its own servers."""
    for name in list(os.environ):
        if re.search(r"^(OPENAI|ANTHROPIC|GOOGLE|GEMINI)_|_PROXY$", name, re.IGNORECASE):
            monkeypatch.delenv(name)
