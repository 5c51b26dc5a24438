from typing import Any

import click

import mdpdsl
from mdpdsl.cli.options import (
    Keywords,
    backend_option,
    model_options,
    policy_option,
    spec_argument,
    stage_option,
    state_option,
)
from mdpdsl.cli.output import prints_result


@click.command("explain")
@spec_argument
@state_option
@stage_option
@policy_option("Use this policy's values, and not V*")
@click.option("--action", metavar="A", help="This action alone.")
@backend_option
@click.option("--tolerance", metavar="X", type=float, help="The absolute error to prove. Default: the least possible.")
@model_options
@prints_result
def command(spec: str, loading: Keywords, **explaining: Any) -> object:
    """Show one state's actions, outcomes and rewards, and the sum that gives each Q."""
    return mdpdsl.explain(mdpdsl.load(spec, **loading), **explaining)
