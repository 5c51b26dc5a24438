"""`mdpdsl lsp`, as a process, through pygls's client."""

import asyncio
import sys

import pytest

import mdpdsl
from tests.small_specs import RACING

pytest.importorskip("pygls")
from lsprotocol import types as lsp
from pygls.lsp.client import LanguageClient

URI = "file:///spec.mdp"
FILE = lsp.TextDocumentIdentifier(URI)


class Editor:
    def __init__(self, runner):
        self.run, self.version, self.published = runner.run, 0, asyncio.Queue()
        self.client = LanguageClient("editor", "1")
        self.client.feature(lsp.TEXT_DOCUMENT_PUBLISH_DIAGNOSTICS)(lambda params: self.published.put_nowait(params))

    async def open(self):
        await self.client.start_io(sys.executable, "-m", "mdpdsl", "lsp")
        await self.client.initialize_async(lsp.InitializeParams(lsp.ClientCapabilities()))
        self.client.text_document_did_open(lsp.DidOpenTextDocumentParams(lsp.TextDocumentItem(URI, "mdp", 0, "")))

    async def close(self):
        await self.client.shutdown_async(None)
        self.client.exit(None)
        await self.client.stop()

    def type(self, text):
        self.version += 1
        changes = [lsp.TextDocumentContentChangeWholeDocument(text)]
        version = lsp.VersionedTextDocumentIdentifier(self.version, URI)
        self.client.text_document_did_change(lsp.DidChangeTextDocumentParams(version, changes))

    def problems(self):
        """The first that are published for the current text."""
        while True:
            found = self.run(asyncio.wait_for(self.published.get(), 30))
            if found.version == self.version and found.diagnostics:
                return found.diagnostics

    def ask(self, method, params):
        return self.run(asyncio.wait_for(getattr(self.client, f"text_document_{method}_async")(params), 30))


@pytest.fixture(scope="module")
def editor():
    with asyncio.Runner() as runner:
        editor = Editor(runner)
        runner.run(editor.open())
        yield editor
        runner.run(editor.close())


@pytest.mark.parametrize(
    "text",
    [
        "discount 0.9\nstate x in 0..3\naction go:\n    x' = x + 1",
        "discount 0.9\nstate x in 0..3\naction go:\n    reward prize",
        "discount 90%\nstates a b",
    ],
)
def test_errors_are_those_of_the_command_line(editor, text):
    with pytest.raises(mdpdsl.SpecError) as refusal:
        mdpdsl.loads(text)
    editor.type(text)
    for shown, error in zip(editor.problems(), refusal.value.diagnostics, strict=True):
        assert shown.message.startswith(error.message) and (error.help or "") in shown.message
        assert (shown.range.start.line + 1, shown.range.start.character + 1) == (error.span.line, error.span.column)


def test_each_claim_has_its_verdict(editor):
    editor.type(RACING + "expect V(cool) == 7/2\nexpect V(warm) == 3\n")
    line = RACING.count("\n")
    [failure] = editor.problems()
    assert failure.range.start.line == line + 1 and "5/2" in failure.message
    hints = editor.ask("inlay_hint", lsp.InlayHintParams(FILE, lsp.Range(lsp.Position(0, 0), lsp.Position(99, 0))))
    assert [(hint.position.line, hint.label) for hint in hints] == [(line, "✓ holds"), (line + 1, "✗ fails")]


def test_help_in_a_broken_text_counts_in_utf16(editor):
    editor.type('const p = 1/4 + 1/4\nconst q = len("😀") + p + (\n')
    assert editor.problems()[0].range.start == lsp.Position(1, 26)
    at = lsp.Position(1, 23)
    assert editor.ask("hover", lsp.HoverParams(FILE, at)).contents.value.startswith("const p = 1/2")
    assert editor.ask("definition", lsp.DefinitionParams(FILE, at)).range.start == lsp.Position(0, 6)
    assert {"p", "poisson"} <= {item.label for item in editor.ask("completion", lsp.CompletionParams(FILE, at))}
    colours = editor.ask("semantic_tokens_full", lsp.SemanticTokensParams(FILE)).data
    assert (colours[:3], colours[5:8]) == ((0, 0, 5), (0, 10, 1))  # const, and then 1


def test_a_huge_model_is_not_built_and_a_slow_one_is_dropped(editor):
    editor.type("discount 1/2\nstate x[7] in 0..9\naction go: x'[0] = 10")
    [note] = editor.problems()
    assert "10,000,000 states" in note.message and note.severity == lsp.DiagnosticSeverity.Information
    editor.type("discount 1/2\nstate x in 0..99\naction go:\n    for i in 0..9000000: reward i * x")
    editor.ask("hover", lsp.HoverParams(FILE, lsp.Position(0, 0)))  # by now the building has begun
    editor.type(RACING + "expect V(cool) == 0")
    assert "this claim fails" in editor.problems()[0].message
