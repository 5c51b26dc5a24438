from typing import Any

import click

import mdpdsl
from mdpdsl.cli.options import (
    Keywords,
    model_options,
    policy_option,
    spec_argument,
    state_option,
    sweeps_option,
)
from mdpdsl.cli.output import prints_result


@click.command("trace")
@spec_argument
@click.option("--backend", metavar="NAME", default="vi", help="vi (default), gs (in place), rvi (relative), pi or mpi.")
@policy_option("The policy that pi or mpi begins with, or that the others evaluate")
@click.option("--steps", metavar="K", type=int, help="Stop at step K. Default: 10, or when pi or a horizon is done.")
@click.option("--theta", metavar="X", help="Stop at a change below X, and say how far from the truth that is.")
@click.option("--tolerance", metavar="X", type=float, help="The rounding error to allow, if the steps are in floats.")
@sweeps_option
@click.option("--values", metavar="FILE", type=click.Path(readable=False), help="Begin with an answer file's values.")
@click.option("--order", metavar="S,S,...", help="The order of the states in a sweep of gs, or reverse.")
@click.option("--reference", metavar="S", help="The state that rvi keeps at 0. Default: the first.")
@click.option("--q", is_flag=True, help="Write out the sum that gives each Q.")
@state_option
@model_options
@prints_result
def command(spec: str, loading: Keywords, **tracing: Any) -> object:
    """Show an algorithm's steps in exact arithmetic, as on paper."""
    return mdpdsl.trace(mdpdsl.load(spec, **loading), **tracing)
