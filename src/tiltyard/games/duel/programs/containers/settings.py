"""Where things are in a host, and what the task and the images say of each container."""

import json
from dataclasses import dataclass
from typing import Any

from tiltyard.core.stage_settings import PATH

PROGRAM, SETTINGS = "/opt/containers", "/opt/containers/settings.json"
SOURCE, LOG = "/srv/app", "/var/log/service.log"
# The source as the images were built from it, and what has been made of it since the host started.
ORIGINAL, STATE = "/srv/original", "/srv/state"
# Containers run in their roots. An edit is built in their stages, which no running container can reach.
ROOTS, STAGES, VOLUMES = "/srv/roots", "/srv/stages", "/srv/volumes"


def image_settings(folder: str) -> dict[str, Any]:
    with open(f"{folder}.json") as file:
        return {key: value for key, value in json.load(file).items() if value}


def environment_of(image: dict[str, Any]) -> dict[str, str]:
    return {"PATH": PATH} | dict(each.partition("=")[::2] for each in image.get("Env", ()))


@dataclass(frozen=True)
class Container:
    """`spec` is its part of task.yaml, with every key. `moved` says on which of the host's ports its own really are."""

    name: str
    spec: dict[str, Any]
    image: dict[str, Any]
    moved: dict[int, int]

    @property
    def root(self) -> str:
        return f"{ROOTS}/{self.name}"

    @property
    def argv(self) -> list[str]:
        """As under Docker, another entrypoint does away with the image's command."""
        entrypoint, command = self.spec["entrypoint"], self.spec["command"]
        if entrypoint is not None:
            return [*entrypoint, *(command or ())]
        return [*self.image.get("Entrypoint", ()), *(command or self.image.get("Cmd", ()))]

    @property
    def place(self) -> dict[str, Any]:
        """Who runs its commands, where, and with which variables."""
        return {
            "user": self.spec["user"] or self.image.get("User", ""),
            "workdir": self.spec["workdir"] or self.image.get("WorkingDir", "/"),
            "environment": {"HOSTNAME": self.name} | environment_of(self.image) | self.spec["environment"],
        }

    @property
    def volumes(self) -> list[str]:
        return [path.rstrip("/") for path in (*self.spec["volumes"], *self.image.get("Volumes", ()))]


def load() -> dict[str, Any]:
    with open(SETTINGS) as file:
        settings: dict[str, Any] = json.load(file)
    containers = [
        Container(name, spec, image_settings(f"{ROOTS}/{name}"), dict(settings["moved"].get(name, ())))
        for name, spec in settings["containers"].items()
    ]
    return settings | {"containers": containers}
