"""The bundled specs, by book."""

from dataclasses import astuple, fields
from itertools import groupby

from mdpdsl.formats.library import Entry, Library
from mdpdsl.render.document import Document, Heading, Table, Text
from mdpdsl.render.formats import Tabulation, as_records


def document(library: Library) -> Document:
    blocks: Document = []
    for book, entries in groupby(library.entries, lambda entry: entry.book):
        rows = [[entry.name, entry.title + f" ({entry.place})" * bool(entry.place)] for entry in entries]
        blocks += [Heading(book), Table(["name", "problem"], rows)]
    return [*blocks, Text("Print one with `mdpdsl examples NAME`, or use it as a spec: `mdpdsl solve example:NAME`.")]


def data(library: Library) -> dict[str, object]:
    return {"examples": as_records(sheet(library))}


def sheet(library: Library) -> Tabulation:
    return [field.name for field in fields(Entry)], map(astuple, library.entries)
