"""Where results and messages go, and the exit status that a result earns."""

import os
import sys
import warnings
from collections.abc import Callable, Iterable
from functools import wraps
from pathlib import Path
from typing import Any

import click

from mdpdsl.cli.options import presentation_options
from mdpdsl.core.result import Presentation, Result, check_presentation
from mdpdsl.render.progress import showing_progress

WRONG, REFUSED, INTERRUPTED = 1, 2, 130

_SUFFIXES = {".txt": "table", ".json": "json", ".csv": "csv", ".md": "markdown", ".tex": "latex", ".html": "html"}
_STUDENT = "{student}"
_UNWRITABLE = (".jpg", ".jpeg", ".xls", ".xlsx", ".docx", ".npz")


def prints_result(command: Callable[..., Any]) -> Callable[..., int]:
    """Print the `Result`, or text, that a command returns, as `--format`, `-o`, `--decimals` and `--title` say.

    A result may have `ok`, which sets the exit status; `shortfall`, a message for standard error; `refusals`, the
    errors of inputs that it passed over, which make the status 2; and `inputs`, files that it read besides the
    command's arguments and path options, which `-o` must not overwrite either.
    """

    @click.option("--format", type=click.Choice(list(_SUFFIXES.values())), help="Default: table, or by -o's suffix.")
    @click.option("-o", "--output", metavar="FILE", help="Write the result to FILE; .png, .svg and .pdf draw it.")
    @presentation_options
    @wraps(command)
    def printing(format: str | None, output: str | None, presentation: Presentation, **arguments: Any) -> int:
        check_presentation(presentation)
        format = format or (_format_for(output) if output else "table")
        if output:
            from mdpdsl.formats.files import protect_inputs

            protect_inputs(output, named_inputs())  # before the work, as well as after it
        with showing_progress():
            result, is_interrupted = _outcome(command, arguments)
            contents = _contents(result, format, output, presentation)
        for path, content in contents.items():
            _emit(content, path, getattr(result, "inputs", ()))
        if shortfall := getattr(result, "shortfall", None):
            complain(shortfall)
        for refusal in (refusals := getattr(result, "refusals", ())):
            complain(str(refusal))
        return INTERRUPTED if is_interrupted else REFUSED if refusals else 0 if getattr(result, "ok", True) else WRONG

    return printing


def _emit(content: str | bytes, output: str | None, inputs: Iterable[Any]) -> None:
    from mdpdsl.formats.files import write_atomically

    try:
        if output is None or output == "-":
            click.echo(content, nl=False, color=True)  # it has no colour codes, so do not search it for them
        else:
            write_atomically(output, content, [*named_inputs(), *inputs])
    except BrokenPipeError:  # the reader closed the pipe; without this, Python would fail again as it exits
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def complain(message: str) -> None:
    from mdpdsl.core.diagnostics import printable

    click.echo(printable(message), err=True)


def named_inputs() -> list[str]:
    """The running command's arguments and path options, and the files that its constants come from."""
    from mdpdsl.formats.loading import files_named

    context = click.get_current_context()
    values = [
        context.params[parameter.name or ""]
        for parameter in context.command.params
        if isinstance(parameter, click.Argument) or isinstance(parameter.type, click.Path)
    ]
    values += files_named({"constants": context.params.get("constants")})
    return [str(path) for value in values for path in (value if isinstance(value, tuple) else [value]) if path]


def _format_for(output: str) -> str:
    from mdpdsl.render.pictures import picture_format

    suffix = Path(output).suffix.lower()
    if suffix in _UNWRITABLE:
        raise click.UsageError(f"This command cannot write {suffix}. Use one of {', '.join(_SUFFIXES)}.")
    return picture_format(output) or _SUFFIXES.get(suffix, "table")


def _contents(
    result: Result | str, format: str, output: str | None, presentation: Presentation
) -> dict[str | None, str | bytes]:
    """What goes into each file. With a roster, `{student}` in the name makes one for each."""
    if isinstance(result, str):
        return {output: result}
    results = {output: (result := result.presented(**presentation))}
    if output and _STUDENT in output:
        from mdpdsl.questions.teaching.roster import ByStudent

        if not isinstance(result, ByStudent):
            raise click.UsageError(f"{_STUDENT} in a file's name needs --roster, and in grade also --template.")
        results = {output.replace(_STUDENT, student): result.handout(student) for student in result}
    is_text = format in _SUFFIXES.values()
    return {path: each.format(format) if is_text else each.plot().encoded(format) for path, each in results.items()}


def _outcome(command: Callable[..., Any], arguments: dict[str, Any]) -> tuple[Any, bool]:
    """The result, and whether Ctrl-C cut it short."""
    from mdpdsl.solving.solution import ToleranceWarning

    try:
        with warnings.catch_warnings(action="ignore", category=ToleranceWarning):  # `shortfall` says it
            return command(**arguments), False
    except KeyboardInterrupt as interrupt:
        if not hasattr(interrupt, "solution"):
            raise
        return interrupt.solution, True
