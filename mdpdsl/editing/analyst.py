"""An `Analysis` in a process of its own. A spec can take any time to evaluate, and only a process can be stopped."""

import asyncio
import os
import pickle
import sys
from contextlib import suppress
from functools import lru_cache
from queue import SimpleQueue
from threading import Thread
from typing import Literal, overload

from mdpdsl.editing.analysis import Analysis, Annotation, Survey

_GRACE = 0.3  # seconds for which an answer that nobody wants is awaited, since a new process costs more
_WARM_UP = "discount 1/2\nstates a\ntransitions:\n    a, go -> a reward 1\nexpect V(a) == 2"


class Analyst:
    def __init__(self) -> None:
        self._started: asyncio.Future[asyncio.subprocess.Process] | None = None
        self._turn = asyncio.Lock()

    @overload
    async def ask(self, question: Literal["survey"], text: str, seconds: float) -> Survey: ...
    @overload
    async def ask(self, question: Literal["errors", "verdicts"], text: str, seconds: float) -> list[Annotation]: ...
    async def ask(self, question: str, text: str, seconds: float) -> object:
        """That property of the text's analysis. Raises TimeoutError, or EOFError if the process fails."""
        async with self._turn:
            process = await asyncio.shield(self.start())
            reply = asyncio.ensure_future(_exchange(process, question, text))
            try:
                return await asyncio.wait_for(asyncio.shield(reply), seconds)
            finally:
                await asyncio.wait([reply], timeout=_GRACE)
                if not reply.done() or reply.exception():
                    reply.cancel()
                    await self.stop()

    def start(self) -> "asyncio.Future[asyncio.subprocess.Process]":
        self._started = self._started or asyncio.ensure_future(_spawn())
        return self._started

    async def stop(self) -> None:
        started, self._started = self._started, None
        if started:
            process = await started
            with suppress(ProcessLookupError):
                process.kill()
            await process.wait()


async def _spawn() -> asyncio.subprocess.Process:
    """-P keeps the modules of the folder that is being edited from being imported."""
    pipe = asyncio.subprocess.PIPE
    process = await asyncio.create_subprocess_exec(sys.executable, "-P", "-m", __name__, stdin=pipe, stdout=pipe)
    await _exchange(process, "verdicts", _WARM_UP)
    return process


async def _exchange(process: asyncio.subprocess.Process, question: str, text: str) -> object:
    assert process.stdin and process.stdout
    process.stdin.write(pickle.dumps((question, text)))
    size = int.from_bytes(await process.stdout.readexactly(8))
    return pickle.loads(await process.stdout.readexactly(size))


def _answer() -> None:
    """The other end. Questions are read in a thread, so that the process ends with the server even when it is busy."""
    questions, analysis = SimpleQueue[tuple[str, str]](), lru_cache(1)(Analysis)

    def read() -> None:
        with suppress(EOFError), open(os.dup(0), "rb") as pipe:
            while True:
                questions.put(pickle.load(pipe))
        os._exit(0)

    Thread(target=read, daemon=True).start()
    while True:
        question, text = questions.get()
        reply = pickle.dumps(getattr(analysis(text), question))
        sys.stdout.buffer.write(len(reply).to_bytes(8) + reply)
        sys.stdout.flush()


if __name__ == "__main__":
    _answer()
