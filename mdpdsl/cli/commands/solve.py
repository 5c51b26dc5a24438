import click

import mdpdsl
from mdpdsl.cli.options import Keywords, model_options, relative_option, solution_options, solver_options, spec_argument
from mdpdsl.cli.output import prints_result


@click.command("solve")
@spec_argument
@solution_options
@solver_options
@relative_option
@model_options
@prints_result
def command(spec: str, loading: Keywords, solving: Keywords, showing: Keywords, relative: bool) -> object:
    """Find V*, a policy that attains it, and every optimal action."""
    return mdpdsl.solve(spec, **loading, relative=relative, **solving, **showing)
