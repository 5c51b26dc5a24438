import click

import mdpdsl
from mdpdsl.cli.options import Keywords, model_options, roster_option, spec_argument, stage_option
from mdpdsl.cli.output import prints_result


@click.command("show")
@spec_argument
@click.option("--matrices", is_flag=True, help="Show P for each action, and r.")
@stage_option
@roster_option
@model_options
@prints_result
def command(spec: str, matrices: bool, stage: int | None, roster: str | None, loading: Keywords) -> object:
    """Print the question without the answer. With -o FILE.png, draw it."""
    return mdpdsl.show(spec, matrices=matrices, stage=stage, roster=roster, **loading)
