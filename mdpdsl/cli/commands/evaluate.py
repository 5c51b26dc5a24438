import click

import mdpdsl
from mdpdsl.cli.options import (
    Keywords,
    model_options,
    policy_option,
    relative_option,
    solution_options,
    solver_options,
    spec_argument,
)
from mdpdsl.cli.output import prints_result


@click.command("evaluate")
@spec_argument
@policy_option(required=True)
@solution_options
@solver_options
@relative_option
@model_options
@prints_result
def command(spec: str, policy: str, loading: Keywords, solving: Keywords, showing: Keywords, relative: bool) -> object:
    """Find V and Q of a policy."""
    return mdpdsl.evaluate(mdpdsl.load(spec, **loading), policy, relative=relative, **solving, **showing)
