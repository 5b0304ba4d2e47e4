"""What the two ports have in common: lines in, lines out."""

import asyncio
import contextlib
import inspect

from . import Denied
from .storage import Storage


class Dialogue:
    greeting = accepted = refused = ""

    def __init__(self, storage: Storage, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        self.storage, self.reader, self.writer = storage, reader, writer

    @classmethod
    async def serve(cls, storage: Storage, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        with contextlib.closing(writer), contextlib.suppress(EOFError, OSError, asyncio.LimitOverrunError):
            dialogue = cls(storage, reader, writer)
            await dialogue.say(cls.greeting)
            while (words := (await dialogue.hear()).split()) != ["QUIT"]:
                try:
                    await dialogue.say(f"{cls.accepted} {await dialogue.obey(*words)}")
                except Denied as reason:
                    await dialogue.say(f"{cls.refused} {reason}")

    async def obey(self, verb: str = "", *arguments: str) -> str:
        if not (action := getattr(self, f"on_{verb.lower()}", None)):
            raise Denied("unknown command")
        if len(arguments) != len(inspect.signature(action).parameters):
            raise Denied("wrong number of arguments")
        return await action(*arguments)

    async def hear(self) -> str:
        async with asyncio.timeout(30):
            return (await self.reader.readuntil(b"\n")).decode(errors="replace").rstrip("\r\n")

    async def say(self, text: str) -> None:
        self.writer.write(f"{text}\r\n".encode())
        await self.writer.drain()
