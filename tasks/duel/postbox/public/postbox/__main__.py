import asyncio
import os
from functools import partial
from pathlib import Path

from .collecting import Collecting
from .sending import Sending
from .storage import Storage


async def main() -> None:
    storage = Storage(Path(os.environ.get("DATA_DIR", "/var/lib/app")))
    async with asyncio.TaskGroup() as group:
        for port, dialogue in ((2525, Sending), (1110, Collecting)):
            server = await asyncio.start_server(partial(dialogue.serve, storage), "0.0.0.0", port, limit=2000)
            group.create_task(server.serve_forever())


asyncio.run(main())
