"""What `check` prints: for each spec its backends and claims, and then a summary if there are several."""

from dataclasses import asdict, astuple, fields

from mdpdsl.core.model import Model
from mdpdsl.questions.checking.agreement import Contender, Disagreement
from mdpdsl.questions.checking.crosscheck import Check, Run, SpecCheck
from mdpdsl.questions.claims.changes import changes
from mdpdsl.questions.claims.verdicts import Verdict
from mdpdsl.render.document import Document, Heading, Inline, Table, Text, Verbatim, counted, plain, shortened
from mdpdsl.render.formats import Tabulation
from mdpdsl.render.mathematics import Math, math, word
from mdpdsl.render.numbers import decimal, exact_with_decimal, upper_bound
from mdpdsl.render.views.model import title

_STATUSES = {"short": "stopped short", "disagrees": "DISAGREES", "crashed": "CRASHED", "fails": "FAILS"}
_CLAIM_WIDTH = 110


def document(check: Check) -> Document:
    blocks = [block for spec in check.specs for block in _spec(spec, check.tolerance)]
    if len(check.specs) == 1:
        return blocks
    rows = [[spec.name, _outcome(spec), ", ".join(_agreeing(spec)), _tally(spec)] for spec in check.specs]
    passed = f"{sum(spec.ok for spec in check.specs):,} of {counted(len(check.specs), 'spec')} passed."
    return [*blocks, Heading("Summary"), Table(["spec", "result", "agreeing", "claims"], rows, "lllr"), Text(passed)]


def data(check: Check) -> dict[str, object]:
    specs = [
        {
            "spec": spec.name,
            "ok": spec.ok,
            "refusal": spec.refusal and str(spec.refusal),
            **({"changed": changed} if spec.model and (changed := changes(spec.model)) else {}),
            "backends": [asdict(run) for run in spec.runs],
            "audit": asdict(spec.audit),
            "disagreements": [plain(_disagreement(each)) for each in spec.disagreements],
            "claims": [
                {"claim": claim.text, "line": claim.span.line, "holds": claim.holds, "detail": claim.detail}
                for claim in spec.claims
            ],
        }
        for spec in check.specs
    ]
    return {"ok": check.ok, "tolerance": check.tolerance, "specs": specs}


def sheet(check: Check) -> Tabulation:
    """A row for each backend, and one for each claim."""
    rows: list[tuple[object, ...]] = []
    for spec in check.specs:
        runs = [*spec.runs, Run("audit", spec.audit.status, 0.0, reason=spec.audit.reason)] if spec.model else []
        rows += [(spec.name, *astuple(run), None) for run in runs]
        others = [("holds" if each.holds else "fails", "; ".join(each.detail), each.text) for each in spec.claims]
        others += [("refused", spec.refusal.diagnostics[0].message, "")] if spec.refusal else []
        rows += [(spec.name, None, status, None, None, None, reason, claim) for status, reason, claim in others]
    return ["spec", *(field.name for field in fields(Run)), "claim"], rows


def changes_note(model: Model) -> Document:
    changed = ", ".join(f"{name} = {shortened(value, 60)}" for name, value in changes(model).items())
    note = f"Changed from the spec as written: {changed}. Its own claims are decided without the change."
    return [Text(note)] if changed else []


def _spec(spec: SpecCheck, tolerance: float) -> Document:
    if spec.model is None:
        return [Heading(f"{spec.name}: refused"), Text(spec.refusal.diagnostics[0].message if spec.refusal else "")]
    header = ["backend", "result", "proven bound", "distance from exact", "seconds"]
    audited = _STATUSES.get(spec.audit.status, spec.audit.status)
    blocks: Document = [title(spec.model), *changes_note(spec.model)]
    blocks.append(Table(header, [*map(_run, spec.runs), ["audit", audited, "", "", ""]], "llr"))
    blocks += [_reason(run.backend, run.reason) for run in spec.runs if run.reason]
    blocks += [_reason("audit", spec.audit.reason)] * (spec.audit.status != "holds")
    blocks += [Text(("FAILED: ", *_disagreement(each))) for each in spec.disagreements]
    if spec.claims:
        rows = [[str(each.span.line), _result(each), _short(each.text)] for each in spec.claims]
        blocks.append(Table(["line", "result", "claim"], rows, "rl"))
    blocks += [_failed(claim) for claim in spec.claims if not claim.holds]
    return [*blocks, Text(f"{_outcome(spec)}: {_agreement(spec, tolerance)}{_claims(spec)}.")]


def _run(run: Run) -> list[Inline]:
    numbers = ["" if number is None else upper_bound(number) for number in (run.error_bound, run.distance)]
    return [
        run.backend,
        _STATUSES.get(run.status, run.status),
        *numbers,
        f"{run.seconds:.3f}",
    ]


def _reason(backend: str, reason: str) -> Text:
    return Text(reason if reason.startswith(f"{backend} ") else f"{backend}: {reason}")


def _disagreement(disagreement: Disagreement) -> tuple[str | Math, ...]:
    sides = [part for side in disagreement.sides for part in (", ", f"{side.name} has ", _value(side))]
    return (disagreement.message, ": ", *sides[1:]) if sides else (disagreement.message,)


def _value(side: Contender) -> Math:
    """Every digit, proven or not, since the last ones may be the difference."""
    value = decimal(side.value, places=0, significant=17) if isinstance(side.value, float) else None
    value = value or exact_with_decimal(side.value)
    return math(value, word(" to within "), upper_bound(side.bound)) if side.bound else value


def _result(claim: Verdict) -> str:
    return "FAILS" if not claim.holds else "holds, within the bound" if claim.detail else "holds"


def _short(claim: str) -> str:
    return shortened(" ".join(claim.split()), _CLAIM_WIDTH)


def _failed(claim: Verdict) -> Verbatim:
    lines = [f"{claim.span}: this claim fails", *claim.span.excerpt(), *(f"  {line}" for line in claim.detail)]
    return Verbatim("\n".join(lines))


def _outcome(spec: SpecCheck) -> str:
    return "REFUSED" if spec.refusal else "OK" if spec.ok else "FAILED"


def _agreeing(spec: SpecCheck) -> list[str]:
    return [run.backend for run in spec.runs if run.status == "agrees"]


def _agreement(spec: SpecCheck, tolerance: float) -> str:
    if spec.disagreements:
        return "the backends do not agree"
    if spec.audit.status == "fails":
        return "the audit fails"
    if crashed := [run.backend for run in spec.runs if run.status == "crashed"]:
        return f"{', '.join(crashed)} crashed"
    if not spec.agreed:
        return f"no backend reached the tolerance of {tolerance:g}"
    *others, last = _agreeing(spec)
    return (
        f"{', '.join(others)} and {last} agree on V* and the policy" if others else f"only {last} reached the tolerance"
    )


def _claims(spec: SpecCheck) -> str:
    total, failed = len(spec.claims), sum(not claim.holds for claim in spec.claims)
    if failed:
        return f"; {failed:,} of {counted(total, 'claim')} fail{'s' * (failed == 1)}"
    return f"; {counted(total, 'claim')} hold{'s' * (total == 1)}" if total else ""


def _tally(spec: SpecCheck) -> str:
    return f"{sum(claim.holds for claim in spec.claims)}/{len(spec.claims)}" if spec.claims else ""
