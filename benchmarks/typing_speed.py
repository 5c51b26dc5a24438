"""How soon `mdpdsl lsp` answers a client after a change to each textbook spec: python -m benchmarks.typing_speed"""

import asyncio
import statistics
import sys
import time
from collections import defaultdict
from collections.abc import Awaitable, Callable
from itertools import count

from lsprotocol import types as lsp
from pygls.lsp.client import LanguageClient

import mdpdsl
from benchmarks.measuring import REPEATS

URI = "file:///spec.mdp"
FILE, CURSOR = lsp.TextDocumentIdentifier(URI), lsp.Position(0, 15)
EVERYWHERE = lsp.Range(lsp.Position(0, 0), lsp.Position(999, 0))


async def main() -> None:
    client, versions, published = LanguageClient("editor", "1"), count(1), asyncio.Queue()
    client.feature(lsp.TEXT_DOCUMENT_PUBLISH_DIAGNOSTICS)(lambda params: published.put_nowait(params))
    await client.start_io(sys.executable, "-m", "mdpdsl", "lsp")
    await client.initialize_async(lsp.InitializeParams(lsp.ClientCapabilities()))
    client.text_document_did_open(lsp.DidOpenTextDocumentParams(lsp.TextDocumentItem(URI, "mdp", 0, "")))

    async def problem(version: int) -> None:
        while not ((found := await published.get()).version == version and found.diagnostics):
            pass

    async def seconds(text: str, answer: Callable[[int], Awaitable[object]]) -> float:
        version, started = next(versions), time.perf_counter()
        change = lsp.TextDocumentContentChangeWholeDocument(f"{text}# {version}\n")
        file = lsp.VersionedTextDocumentIdentifier(version, URI)
        client.text_document_did_change(lsp.DidChangeTextDocumentParams(file, [change]))
        await answer(version)
        taken = time.perf_counter() - started
        await client.text_document_inlay_hint_async(lsp.InlayHintParams(FILE, EVERYWHERE))  # the server is idle again
        return taken

    answers: dict[str, Callable[[int], Awaitable[object]]] = {
        "an error": problem,
        "completion": lambda _: client.text_document_completion_async(lsp.CompletionParams(FILE, CURSOR)),
        "hover": lambda _: client.text_document_hover_async(lsp.HoverParams(FILE, CURSOR)),
        "definition": lambda _: client.text_document_definition_async(lsp.DefinitionParams(FILE, CURSOR)),
    }
    times = defaultdict(list)
    for entry in mdpdsl.examples().entries:
        text = mdpdsl.examples(entry.name)
        texts = {what: (f"const typed = min(1,\n{text}", answer) for what, answer in answers.items()}
        texts["a misspelt name"] = f"const typed = mn\n{text}", problem
        texts["all the verdicts"] = f"{text}expect false\n", problem
        for what, case in texts.items():
            times[what].append((min([await seconds(*case) for _ in range(REPEATS)]), entry.name))
    for what, each in times.items():
        median, (most, name) = statistics.median(taken for taken, _ in each), max(each)
        print(f"{what:20} median {median * 1000:4.0f} ms, most {most * 1000:5.0f} ms ({name})")
    await client.shutdown_async(None)
    client.exit(None)
    await client.stop()


if __name__ == "__main__":
    asyncio.run(main())
