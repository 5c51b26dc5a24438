"""The command line: arguments in, text and an exit status out. It holds no logic of its own."""

import io
import os
import pkgutil
import re
import sys
import warnings
from collections.abc import Sequence
from difflib import get_close_matches
from importlib import import_module

import click

from mdpdsl import __version__
from mdpdsl.cli import commands
from mdpdsl.cli.output import INTERRUPTED, REFUSED, complain

_GROUPS = {
    "Solve": ["solve", "evaluate", "check", "pareto"],
    "Show the work": ["explain", "trace", "equations", "chain", "occupancy", "policies", "learn"],
    "Teach": ["show", "grade", "diff"],
    "Explore": ["regions", "sweep", "simulate", "report"],
    "Files and editors": ["examples", "convert", "lsp"],
}


class Commands(click.Group):
    """Every module in `commands`. Only the one that is run is imported."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return [module.name for module in pkgutil.iter_modules(commands.__path__)]

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command:
        names = self.list_commands(ctx)
        if cmd_name not in names:
            nearest = "".join(f" Did you mean {name}?" for name in get_close_matches(cmd_name, names, n=1))
            ctx.fail(f"No such command {cmd_name!r}.{nearest}")
        command: click.Command = import_module(f"{commands.__name__}.{cmd_name}").command
        return command

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        """By group, each with the first sentence of its help."""
        names = self.list_commands(ctx)
        for title, group in _GROUPS.items():
            helps = {name: self.get_command(ctx, name).help or "" for name in group if name in names}
            with formatter.section(title):
                formatter.write_dl([(f"{name:9}", re.split(r"(?<=\.)\s", text)[0]) for name, text in helps.items()])


@click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100})
@click.version_option(__version__, message="mdpdsl %(version)s")
def program() -> None:
    """Write a Markov decision process in a small language, and get values and policies that are proven.

    A SPEC is a file, - for standard input, example:NAME or gym:ID. Try: mdpdsl check example:gridworld_4x4

    The exit status is 0 if all is well; 1 if a claim, a comparison or an answer is wrong, or the tolerance was not
    reached; and 2 if the input is refused.
    """


def main(args: Sequence[str] | None = None) -> int:
    """Run a command, and return its exit status."""
    for stream in sys.stdout, sys.stderr:
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    try:
        with warnings.catch_warnings(action="default", category=UserWarning):
            warnings.showwarning = lambda message, *place, **named: complain(f"note: {message}")
            return int(program.main(args, "mdpdsl", standalone_mode=False) or 0)
    except (click.Abort, KeyboardInterrupt):
        return INTERRUPTED
    except Exception as error:
        complain(_explanation(error))
        return REFUSED


def _explanation(error: Exception) -> str:
    from mdpdsl.core.diagnostics import SpecError

    match error:
        case SpecError():
            return str(error)
        case click.ClickException():
            shown = io.StringIO()
            error.show(shown)
            return shown.getvalue().rstrip()
        case MemoryError():
            return "error: this needs more memory than there is"
        case OSError(strerror=str(cause)):
            return f"error: {error.filename}: {cause}" if error.filename else f"error: {cause}"
    if os.environ.get("MDPDSL_DEBUG"):
        raise error
    cause = f"{type(error).__name__}: {str(error)[:300]}"
    return f"internal error: {cause}\n  help: this is a fault in mdpdsl; MDPDSL_DEBUG=1 shows where"
