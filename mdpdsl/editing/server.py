"""The language server. It only parses: whatever evaluates a spec goes to an `Analyst`, so no request has to wait."""

import asyncio
from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

from lsprotocol import types as lsp
from pygls.lsp.server import LanguageServer
from pygments import token

from mdpdsl import __version__
from mdpdsl.editing.analysis import Annotation
from mdpdsl.editing.analyst import Analyst
from mdpdsl.editing.symbols import Extent, Symbols, split_lines
from mdpdsl.language.highlighting import MdpLexer


class _Effort(NamedTuple):
    states: int  # the most that are built
    seconds: float  # for building, and again for the claims
    advice: str


_TYPING = _Effort(10**5, 4, "save the file to try for longer")
_SAVING = _Effort(3 * 10**6, 60, "run mdpdsl check")
_MOMENT = 0.08  # seconds for which part of a result is held back, so that marks do not flicker
_PATIENCE = 1.0  # of a request that needs a result
_MOST_COLOURED = 2000  # lines

_KINDS = {
    "keyword": lsp.CompletionItemKind.Keyword,
    "function": lsp.CompletionItemKind.Function,
    "constant": lsp.CompletionItemKind.Constant,
    "variable": lsp.CompletionItemKind.Field,
    "local": lsp.CompletionItemKind.Variable,
    "action": lsp.CompletionItemKind.Method,
}
_COLOURS = {
    token.Comment.Single: "comment",
    token.Keyword: "keyword",
    token.Keyword.Constant: "keyword",
    token.Name.Function: "function",
    token.Name.Variable: "property",
    token.Number: "number",
    token.String: "string",
}
_LEGEND = sorted(set(_COLOURS.values()))

server = LanguageServer("mdpdsl", __version__, lsp.TextDocumentSyncKind.Full)
_surveyor, _builder = Analyst(), Analyst()  # two, so that a misspelling is marked while a model is being solved
_drafts: dict[str, "_Draft"] = {}


class _Draft:
    """One version of an open file, and the work on it."""

    def __init__(self, uri: str, effort: _Effort) -> None:
        self.document = server.workspace.get_text_document(uri)
        self.text, self.version = self.document.source, self.document.version
        self.lines, self.symbols = split_lines(self.text), Symbols(self.text)
        self.constants: dict[str, str] = {}
        self.marks: Sequence[Annotation] = []
        self.surveyed = asyncio.Event()
        self.work = asyncio.ensure_future(self._analyse(effort))

    async def _analyse(self, effort: _Effort) -> None:
        interim: asyncio.TimerHandle | None = None
        try:
            self.marks, self.constants, size = await _surveyor.ask("survey", self.text, effort.seconds)
            self.surveyed.set()
            interim = asyncio.get_running_loop().call_later(_MOMENT, self._publish)
            if size > effort.states:
                self._give_up(f"this model has {size:,} states", effort)
            else:
                self.marks = await _builder.ask("errors", self.text, effort.seconds)
                self.marks = self.marks or await _builder.ask("verdicts", self.text, effort.seconds)
        except TimeoutError:
            self._give_up(f"this takes more than {effort.seconds:g} s", effort)
        except EOFError:
            self._give_up("the analysis failed", _SAVING)
        finally:
            self.surveyed.set()
            if interim:
                interim.cancel()
        self._publish()
        inlay_hints = getattr(server.client_capabilities.workspace, "inlay_hint", None)
        if inlay_hints and inlay_hints.refresh_support:
            server.workspace_inlay_hint_refresh(None)

    def _give_up(self, reason: str, effort: _Effort) -> None:
        message = f"not fully checked, since {reason}: {effort.advice}"
        self.marks = [*self.marks, Annotation(Extent(0, 0, len(self.lines[0])), "unchecked", message)]

    def _publish(self) -> None:
        severities = {"unchecked": lsp.DiagnosticSeverity.Information}
        diagnostics = [
            lsp.Diagnostic(self.range(at), message, severities.get(kind, lsp.DiagnosticSeverity.Error), source="mdpdsl")
            for at, kind, message in self.marks
            if kind != "holds"
        ]
        server.text_document_publish_diagnostics(
            lsp.PublishDiagnosticsParams(self.document.uri, diagnostics, self.version)
        )

    def cursor(self, position: lsp.Position) -> tuple[int, int]:
        found = self.document.position_codec.position_from_client_units(self.lines, position)
        return found.line, found.character

    def position(self, line: int, character: int) -> lsp.Position:
        return lsp.Position(line, self.document.position_codec.client_num_units(self.lines[line][:character]))

    def range(self, at: Extent) -> lsp.Range:
        return lsp.Range(self.position(at.line, at.start), self.position(at.line, at.end))


def _begin(uri: str, effort: _Effort) -> None:
    if uri in _drafts:
        _drafts[uri].work.cancel()
    _drafts[uri] = _Draft(uri, effort)


@server.feature(lsp.INITIALIZE)
async def _initialize(params: lsp.InitializeParams) -> None:
    await asyncio.gather(_surveyor.start(), _builder.start())


@server.feature(lsp.SHUTDOWN)
async def _shutdown(params: None) -> None:
    for draft in _drafts.values():
        draft.work.cancel()
    await asyncio.gather(_surveyor.stop(), _builder.stop())


@server.feature(lsp.TEXT_DOCUMENT_DID_OPEN)
@server.feature(lsp.TEXT_DOCUMENT_DID_CHANGE)
def _changed(params: lsp.DidOpenTextDocumentParams | lsp.DidChangeTextDocumentParams) -> None:
    _begin(params.text_document.uri, _TYPING)


@server.feature(lsp.TEXT_DOCUMENT_DID_SAVE)
def _saved(params: lsp.DidSaveTextDocumentParams) -> None:
    _begin(params.text_document.uri, _SAVING)


@server.feature(lsp.TEXT_DOCUMENT_DID_CLOSE)
def _closed(params: lsp.DidCloseTextDocumentParams) -> None:
    _drafts.pop(params.text_document.uri).work.cancel()
    server.text_document_publish_diagnostics(lsp.PublishDiagnosticsParams(params.text_document.uri, []))


@server.feature(lsp.TEXT_DOCUMENT_COMPLETION)
def _completion(params: lsp.CompletionParams) -> list[lsp.CompletionItem]:
    draft = _drafts[params.text_document.uri]
    return [
        lsp.CompletionItem(
            name, kind=_KINDS.get(kind, lsp.CompletionItemKind.EnumMember), detail=detail, documentation=about or None
        )
        for name, kind, detail, about in draft.symbols.completions(*draft.cursor(params.position))
    ]


@server.feature(lsp.TEXT_DOCUMENT_HOVER)
async def _hover(params: lsp.HoverParams) -> lsp.Hover | None:
    """As plain text, since Markdown would let a spec show links and pictures."""
    draft = _drafts[params.text_document.uri]
    with suppress(TimeoutError):
        await asyncio.wait_for(draft.surveyed.wait(), _PATIENCE)
    if not (found := draft.symbols.hover(*draft.cursor(params.position), draft.constants)):
        return None
    at, symbol = found
    text = f"{symbol.detail}\n\n{symbol.about}".strip()
    return lsp.Hover(lsp.MarkupContent(lsp.MarkupKind.PlainText, text), draft.range(at))


@server.feature(lsp.TEXT_DOCUMENT_DEFINITION)
def _definition(params: lsp.DefinitionParams) -> lsp.Location | None:
    draft = _drafts[params.text_document.uri]
    at = draft.symbols.definition(*draft.cursor(params.position))
    return lsp.Location(params.text_document.uri, draft.range(at)) if at else None


@server.feature(lsp.TEXT_DOCUMENT_INLAY_HINT)
async def _verdicts(params: lsp.InlayHintParams) -> list[lsp.InlayHint]:
    draft = _drafts[params.text_document.uri]
    await asyncio.wait([draft.work], timeout=_PATIENCE)
    return [
        lsp.InlayHint(draft.position(at.line, at.end), "✓ holds" if kind == "holds" else "✗ fails", padding_left=True)
        for at, kind, _ in draft.marks
        if kind in ("holds", "fails") and params.range.start.line <= at.line <= params.range.end.line
    ]


@server.feature(lsp.TEXT_DOCUMENT_SEMANTIC_TOKENS_FULL, lsp.SemanticTokensLegend(_LEGEND, []))
def _colours(params: lsp.SemanticTokensParams) -> lsp.SemanticTokens:
    """For editors that have no grammar. Each token's place is counted from the one before."""
    draft, last, data = _drafts[params.text_document.uri], lsp.Position(0, 0), list[int]()
    for line, text in enumerate(draft.lines[:_MOST_COLOURED]):
        for start, kind, word in MdpLexer().get_tokens_unprocessed(text):
            if kind in _COLOURS:
                at = draft.range(Extent(line, start, start + len(word)))
                across = at.start.character - (last.character if line == last.line else 0)
                data += [
                    line - last.line,
                    across,
                    at.end.character - at.start.character,
                    _LEGEND.index(_COLOURS[kind]),
                    0,
                ]
                last = at.start
    return lsp.SemanticTokens(data)
