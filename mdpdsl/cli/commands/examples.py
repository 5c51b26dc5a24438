import click

import mdpdsl
from mdpdsl.cli.output import prints_result


@click.command("examples")
@click.argument("name", required=False)
@click.option("--hard", is_flag=True, help="List the hard cases for solvers instead.")
@prints_result
def command(name: str | None, hard: bool) -> object:
    """List the bundled specs, or print one."""
    return mdpdsl.examples(name, hard=hard)
