import click

import mdpdsl
from mdpdsl.cli.options import Keywords, model_options, spec_argument
from mdpdsl.cli.output import prints_result


@click.command("policies")
@spec_argument
@model_options
@prints_result
def command(spec: str, loading: Keywords) -> object:
    """List every deterministic policy, with its values."""
    return mdpdsl.policies(spec, **loading)
