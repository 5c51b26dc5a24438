import click

import mdpdsl
from mdpdsl.cli.options import Keywords, comma_separated, model_options, solver_options, spec_argument
from mdpdsl.cli.output import prints_result


@click.command("pareto")
@spec_argument
@click.option("--of", metavar="A,B", multiple=True, callback=comma_separated, help="Two quantities; one may be value.")
@click.option("--state", metavar="S", help="Begin in this state, and not at start.")
@solver_options
@model_options
@prints_result
def command(spec: str, of: list[str], state: str | None, loading: Keywords, solving: Keywords) -> object:
    """Find the corners of the trade-off between two quantities."""
    return mdpdsl.pareto(spec, of, state=state, **solving, **loading)
