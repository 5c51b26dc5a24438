"""Results as parts of a page. Its reader has no command line, and has no business with the author's folders."""

import re
from pathlib import PurePath

from mdpdsl.core.result import Result
from mdpdsl.questions.checking.crosscheck import Check
from mdpdsl.render.document import Block, Document, Text, counted, shortened
from mdpdsl.render.escaping import html_text
from mdpdsl.render.formats import document_of
from mdpdsl.render.writers.html import fragment

_FLAG = re.compile(r"(?<![^\s(])--[a-z]")
_MOST_LINKS = 5


def section(result: Result) -> str:
    """Without the title, which a page has once."""
    return _written(document_of(result)[1:])


def checked(check: Check) -> tuple[str, str]:
    """The banner for the check of one spec, and its details. The banner leads to each claim that fails."""
    [spec], (_, *details, verdict) = check.specs, document_of(check)
    failed = [claim for claim in spec.claims if not claim.holds]
    if failed and spec.agreed:
        verdict = Text(
            f"FAILED: {len(failed):,} of {counted(len(spec.claims), 'claim')} fail{'s' * (len(failed) == 1)}."
        )
    body, links = _written(details), ""
    for k, claim in enumerate(failed[:_MOST_LINKS]):
        opening = f"{html_text(str(claim.span))}: this claim fails"
        body = body.replace(f"<pre>{opening}", f'<pre id="failed-{k}" tabindex="-1">{opening}', 1)
        links += f'<li><a href="#failed-{k}">Line {claim.span.line}: {html_text(shortened(claim.text, 80))}</a></li>'
    links = f"<ul>{links}</ul>" if links else '<a href="#check">See why.</a>' * (not check.ok)
    banner = f'<div class="verdict {"ok" if check.ok else "failed"}">{_written([verdict])}{links}</div>'
    path, name = html_text(spec.name), html_text(PurePath(spec.name).name)
    return banner.replace(path, name), body.replace(path, name)


def _written(document: Document) -> str:
    return fragment([block for block in map(_without_flags, document) if block != Text("")])


def _without_flags(block: Block) -> Block:
    if not (isinstance(block, Text) and isinstance(block.text, str) and _FLAG.search(block.text)):
        return block
    kept = (clause for clause in re.split(r"(?<=[.;]) | (?=\(--)", block.text) if not _FLAG.search(clause))
    return Text(" ".join(kept).removesuffix(";"))
