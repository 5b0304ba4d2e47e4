"""A sensor's end of the protocol."""

import json
import random

from checkkit import Stream, field, parse, slug


class Sensor(Stream):
    def __init__(self, host: str, port: int) -> None:
        super().__init__(host, port)
        self.heard: list[dict] = []

    def together(self, *requests: dict) -> list[dict]:
        """Sends the requests in one write, and returns their replies in the same order."""
        numbered = list(enumerate(requests, random.randint(1, 9000)))
        self.send("".join(json.dumps({"id": number, **request}) + "\n" for number, request in numbered))
        replies = {}
        while not all(number in replies for number, _ in numbered):
            line = parse(self.line())
            assert isinstance(line, dict) and len(self.heard) + len(replies) < 100, "the broker babbles"
            if "id" in line:
                replies[field(line, "id", int)] = line
            else:
                self.heard.append(line)
        return [replies[number] for number, _ in numbered]

    def ask(self, op: str, **keys: object) -> dict:
        (reply,) = self.together({"op": op, **keys})
        assert "error" not in reply, f"{op} was refused"
        return reply

    def claim(self) -> dict[str, str]:
        realm = slug()
        return {"realm": realm, "key": field(self.ask("claim", realm=realm), "key")}
