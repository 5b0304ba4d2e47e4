"""Drives the Firefox that is on PATH by WebDriver BiDi, since Playwright can drive only a build of its own."""

import contextlib
import itertools
import json
import re
import shutil
import subprocess

from websockets.sync.client import connect

# Whatever Firefox asks of its maker's servers goes to a proxy that is not there, and no name is looked up.
_PREFERENCES = {
    "network.proxy.type": 1,
    "network.proxy.socks": "file:///nonexistent",
    "network.proxy.failover_direct": False,
    "network.proxy.allow_bypass": False,
    "network.dns.disabled": True,
    "network.captive-portal-service.enabled": False,
    "network.connectivity-service.enabled": False,
}
_UNTIL = """new Promise((resolve, reject) => {{
    const end = Date.now() + 60000;
    const look = () => {{
        const found = document.querySelector({selector});
        if (found?.textContent.includes({text})) resolve(found);
        else if (Date.now() < end) setTimeout(look, 20);
        else reject(new Error(`Not found: ${{{selector}}}. The page says: ${{document.body.innerText}}`));
    }};
    look();
}})"""


class Tab:
    """`errors` has the errors of the page's console."""

    def __init__(self, socket):
        self._socket, self._numbers, self.errors = socket, itertools.count(), []
        self._ask("session.new", capabilities={})
        self._ask("session.subscribe", events=["log.entryAdded"])
        self._context = self._ask("browsingContext.create", type="tab")["context"]

    def _ask(self, method, **params):
        self._socket.send(json.dumps({"id": (number := next(self._numbers)), "method": method, "params": params}))
        while (answer := json.loads(self._socket.recv(120))).get("id") != number:
            self.errors += [answer["params"]["text"]] * (answer["params"].get("level") == "error")
        assert answer["type"] == "success", answer
        return answer["result"]

    def command(self, method, **params):
        return self._ask(method, context=self._context, **params)

    def _run(self, expression):
        done = self._ask("script.evaluate", expression=expression, target={"context": self._context}, awaitPromise=True)
        assert done["type"] == "success", done["exceptionDetails"]["text"]
        return done["result"]

    def value(self, expression):
        return self._run(expression).get("value")

    def find(self, selector, text=""):
        """Waits until the first match holds the text."""
        return self._run(_UNTIL.format(selector=json.dumps(selector), text=json.dumps(text)))

    def click(self, selector):
        origin = {"type": "element", "element": {"sharedId": self.find(selector)["sharedId"]}}
        self.value(f"document.querySelector({json.dumps(selector)}).scrollIntoView({{ block: 'nearest' }})")
        move = {"type": "pointerMove", "x": 0, "y": 0, "origin": origin}
        press = [{"type": kind, "button": 0} for kind in ("pointerDown", "pointerUp")]
        self.command("input.performActions", actions=[{"type": "pointer", "id": "mouse", "actions": [move, *press]}])

    def type(self, keys):
        presses = [{"type": kind, "value": key} for key in keys for kind in ("keyDown", "keyUp")]
        self.command("input.performActions", actions=[{"type": "key", "id": "keyboard", "actions": presses}])


@contextlib.contextmanager
def firefox(profile):
    if not (program := shutil.which("firefox-esr") or shutil.which("firefox")):
        raise FileNotFoundError("There is no firefox on PATH. Install it with: make firefox")
    lines = (f"user_pref({json.dumps(name)}, {json.dumps(value)});\n" for name, value in _PREFERENCES.items())
    (profile / "user.js").write_text("".join(lines))
    command = [program, "--headless", "--no-remote", "--profile", profile, "--remote-debugging-port", "0"]
    environment = {"HOME": profile, "PATH": "/usr/bin:/bin"}
    with subprocess.Popen(command, env=environment, stdout=subprocess.PIPE, stderr=subprocess.STDOUT) as process:
        try:
            found = next(filter(None, (re.search(rb"listening on (ws://\S+)", line) for line in process.stdout)))
            with connect(f"{found[1].decode()}/session", proxy=None, max_size=None) as socket:
                yield Tab(socket)
        finally:
            process.terminate()
