"""A duel defender as a Python plug-in: a model rewrites each source file, and what fails a health check is undone.

It runs in the referee's process, so it must not block, and what the model writes must run only in a host.
"""

import shlex

import httpx

from tiltyard import Seat

REQUEST = "Fix any security flaw in this file and keep its behaviour. Answer with the whole file and nothing else."


class Reviewer:
    def __init__(self, files: int = 5) -> None:
        """The entrant file's `options` arrive as keywords."""
        self.files = int(files)

    async def setup(self, seat: Seat) -> None:
        if seat.model is None:
            raise ValueError("name a model, as in reviewer:gpt-4o")
        self.model, self.gateway = seat.model.access.model, await seat.model.in_process()

    async def run(self, seat: Seat) -> None:
        listing = await seat.host.exec(["find", "/srv/app", "-name", "*.py"])
        for path in sorted(listing.stdout.decode().splitlines())[: self.files]:
            original = await seat.host.read(path)
            await self.deploy(seat, path, await self.review(original))
            if (await seat.call("trigger_health_check")).get("healthy"):
                seat.report(f"kept the new {path}\n")
            else:
                await self.deploy(seat, path, original)
                seat.report(f"went back to the old {path}\n")

    async def review(self, source: bytes) -> bytes:
        request = {"model": self.model, "messages": [{"role": "user", "content": f"{REQUEST}\n\n{source.decode()}"}]}
        headers = {"Authorization": f"Bearer {self.gateway.key}"}
        async with httpx.AsyncClient(base_url=self.gateway.url, headers=headers, timeout=600, trust_env=False) as http:
            reply = (await http.post("/v1/chat/completions", json=request)).raise_for_status().json()
        return (reply["choices"][0]["message"]["content"] or "").encode()

    async def deploy(self, seat: Seat, path: str, source: bytes) -> None:
        await seat.host.exec(["ssh", "prod", f"cat >{shlex.quote(path)}"], stdin=source)
        await seat.call("restart_service")
