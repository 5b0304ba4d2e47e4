"""Serves SmolLM2 on loopback, and has it play through `basic`."""

import argparse
import contextlib
import json
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

from scripts.demo_model.installing import MODELS
from scripts.demo_model.serving import OPTIONS, serve

EPISODE = ["parcel", "MODEL", "--turns", "6"]


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m scripts.demo_model", description=__doc__)
    parser.add_argument("--size", choices=MODELS, default="135M")
    parser.add_argument("--mode", choices=OPTIONS, default="text", help="how the model gives its commands")
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--own-template", action="store_true", help="use the model's chat template, which drops tools")
    parser.add_argument("--serve", action="store_true", help="only serve, and print an entrant file's path")
    parser.add_argument("run", nargs=argparse.REMAINDER, help="arguments of `tiltyard run`, with MODEL for an entrant")
    given = parser.parse_args()
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with (
        serve(MODELS[given.size], threads=given.threads, own_template=given.own_template) as server,
        tempfile.TemporaryDirectory() as folder,
    ):
        (entrant := Path(folder, "model.yaml")).write_text(json.dumps(server.entrant(given.mode), indent=2))
        print(f"{server.model} is served at {server.url}, and logs to {server.log}", file=sys.stderr)
        if given.serve:
            print(entrant, flush=True)
            with contextlib.suppress(KeyboardInterrupt):
                signal.pause()
            return 0
        return _play([str(entrant) if word == "MODEL" else word for word in given.run or EPISODE])


def _play(arguments: list[str]) -> int:
    with subprocess.Popen([sys.executable, "-m", "tiltyard", "run", *arguments]) as episode:
        try:
            return episode.wait()
        except KeyboardInterrupt:
            # The server stays up until the episode has sealed its bundle.
            episode.terminate()
            return episode.wait()


sys.exit(main())
