from typing import Any

import click

import mdpdsl
from mdpdsl.cli.options import (
    Keywords,
    budget_option,
    comma_separated,
    model_options,
    relative_option,
    sweeps_option,
    tolerance_option,
)
from mdpdsl.cli.output import prints_result


@click.command("check")
@click.argument("specs", metavar="SPEC...", nargs=-1, required=True)
@click.option("--claims", metavar="FILE", type=click.Path(), help="Verify the claims in FILE too.")
@click.option(
    "--backend",
    "backends",
    metavar="A,B",
    multiple=True,
    callback=comma_separated,
    help="The backends to compare, or all. Default: vi,pi,exact,lp.",
)
@tolerance_option
@relative_option
@sweeps_option
@budget_option
@model_options
@prints_result
def command(specs: tuple[str, ...], backends: list[str], loading: Keywords, **settings: Any) -> object:
    """Compare the backends, and verify each claim. A folder means its specs."""
    return mdpdsl.check(specs, backends or None, **settings, **loading)
