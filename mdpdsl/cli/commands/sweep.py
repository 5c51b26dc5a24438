from typing import Any

import click

import mdpdsl
from mdpdsl.cli.options import Keywords, assignments, model_options, relative_option, solver_options, spec_argument
from mdpdsl.cli.output import prints_result


@click.command("sweep")
@spec_argument
@click.option(
    "--over",
    metavar="NAME=A,B,C",
    multiple=True,
    required=True,
    callback=assignments,
    help="A constant, discount or horizon, and its values. LO..HI lists integers, and LO..HI:STEP any numbers.",
)
@click.option("--state", metavar="S", help="Report this state, and not start.")
@click.option("--policy", metavar="P", help="Report the value of a policy that the spec names, or of uniform.")
@click.option("--jobs", metavar="N", type=int, help="Solve in N processes.")
@click.option("--scheduler", metavar="ADDRESS", help="Solve on this Dask cluster.")
@solver_options
@relative_option
@model_options
@prints_result
def command(spec: str, loading: Keywords, solving: Keywords, **sweeping: Any) -> object:
    """Solve on a grid of constants."""
    return mdpdsl.sweep(spec, **sweeping, **solving, **loading)
