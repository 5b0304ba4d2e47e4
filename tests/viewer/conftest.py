import contextlib

import pytest
from playwright.sync_api import expect

from benchmarks.browser import chromium, viewing
from benchmarks.conversations import write_conversation
from tests.viewer.samples import GAMES, export_one_interval, golden, rewritten, season_of
from tiltyard.games.network.facts import Acted, JobRan, Mapped, MappedHost, Reached

# Long enough that no test depends on the machine's speed.
PATIENCE_MS = 60_000
SCREENS = {"laptop": {"width": 1366, "height": 650}, "phone": {"width": 390, "height": 740}}


@pytest.fixture(scope="module")
def browser():
    """Playwright keeps an event loop running, so it must be gone before any other module's tests begin."""
    expect.set_options(timeout=PATIENCE_MS)
    with chromium() as started:
        yield started


@pytest.fixture(params=SCREENS)
def screen(request):
    """Runs a test at a laptop's size and at a phone's. Give it to `visit` as the `viewport`."""
    return SCREENS[request.param]


@pytest.fixture(scope="session")
def season(tmp_path_factory):
    """One episode of each game, in a folder named for the game. No test may change it."""
    return season_of(tmp_path_factory.mktemp("season"), *GAMES)


@pytest.fixture(scope="session")
def talkative(tmp_path_factory):
    """A season of three: `talk` has a conversation of 40 turns, and `network` a late login and a failed job."""
    folder = season_of(tmp_path_factory.mktemp("talkative"), "duel")
    write_conversation(folder, 40).rename(folder / "talk")
    web = MappedHost(name="web", subnet="dmz", address="", services=(), users=())
    facts = [
        Mapped(subnets={"dmz": "10.0.1.0/24"}, hosts=(web,), allow=(), goals=(), weaknesses=()),
        Acted(number=1, action="block", hosts=("web",), summary="", asked=0, ok=True),
        Reached(host="web", user="app", origin="outside", at=0.5),
        *(JobRan(job="shop", path=("outside", "web"), started=3, ok=ok, scored=True) for ok in (True, False)),
    ]
    rewritten(golden("network"), folder, facts).rename(folder / "network")
    return folder


@pytest.fixture(scope="session")
def exported(tmp_path_factory):
    """Gives the folder of a path's static pages, which are written once."""
    made = {}

    def pages(path):
        if path not in made:
            export_one_interval(path, out := tmp_path_factory.mktemp("pages"))
            made[path] = out
        return made[path]

    return pages


@pytest.fixture
def visit(browser, exported):
    """Opens a path in the browser. The test fails on any console error, and on any request to somewhere else.

    The `way` is "served", "exported", or the address of the test's own export, or of its server, which may stop.
    """
    faults = []
    with contextlib.ExitStack() as stack:

        def opened(path, way="served", place="", **options):
            if way == "exported":
                home = f"{exported(path).as_uri()}/"
            else:
                home = stack.enter_context(viewing(path)) if way == "served" else way

            def heard(message):
                if message.type in ("error", "warning") and not (way == home and "net::ERR_" in message.text):
                    faults.append(message.text)

            context = stack.enter_context(browser.new_context(**options))
            context.set_default_timeout(PATIENCE_MS)
            context.on("console", heard)
            context.on("weberror", lambda error: faults.append(error.error.stack))
            context.on("request", lambda request: request.url.startswith(home) or faults.append(request.url))
            page = context.new_page()
            page.goto(f"{home}{'index.html' * home.startswith('file:')}#/{place}")
            return page

        yield opened
    assert faults == []
