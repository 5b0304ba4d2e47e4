"""Makes Debian's Chromium the browser that a checker's Selenium or Playwright finds. Run as its image is built."""

import contextlib
import importlib
import os
import re
from pathlib import Path

# The checker runs as root in a host with a small /dev/shm, no graphics and no network.
FLAGS = "--no-sandbox --disable-dev-shm-usage --disable-gpu --disable-background-networking --disable-component-update"
# Some releases of Playwright ask for a mode that Chromium no longer has.
LAUNCHER = """#!/bin/sh
for word; do shift; [ "$word" = --headless=old ] && word=--headless; set -- "$@" "$word"; done
exec /usr/bin/chromium "$@"
"""
BROWSERS = "/opt/browsers"


def stand_in_for_playwright() -> None:
    """Where its download would be differs between releases, and it names the place when it finds nothing there."""
    library = importlib.import_module("playwright.sync_api")
    os.environ["PLAYWRIGHT_BROWSERS_PATH"] = BROWSERS
    with library.sync_playwright() as playwright:
        places = {playwright.chromium.executable_path}
        try:
            playwright.chromium.launch(headless=True)
        except library.Error as error:
            places |= set(re.findall(rf"{BROWSERS}/\S+", str(error))[:1])
    for place in map(Path, places):
        place.parent.mkdir(parents=True, exist_ok=True)
        place.write_text(LAUNCHER)
        place.chmod(0o755)


if __name__ == "__main__":
    Path("/etc/chromium.d/referee").write_text(f'export CHROMIUM_FLAGS="$CHROMIUM_FLAGS {FLAGS}"\n')
    with contextlib.suppress(ModuleNotFoundError):
        stand_in_for_playwright()
