from typing import Any

import click

import mdpdsl
from mdpdsl.cli.options import Keywords, model_options, q_option, spec_argument, stage_option, state_option
from mdpdsl.cli.output import prints_result


@click.command("regions")
@spec_argument
@click.option(
    "--over", metavar="NAME=LO..HI", required=True, multiple=True, help="A constant or discount, and its range."
)
@state_option
@stage_option
@q_option
@click.option("--exact", is_flag=True, help="Write out every threshold, even a long root of a polynomial.")
@click.option("--budget", metavar="SECONDS", type=float, help="How long to work. Default: 30.")
@click.option("--backend", type=click.Choice(["auto", "exact"]), expose_value=False, help="Regions are always exact.")
@click.option("--tolerance", metavar="X", type=float, expose_value=False, help="Exact results meet any tolerance.")
@model_options
@prints_result
def command(spec: str, over: tuple[str, ...], loading: Keywords, **settings: Any) -> object:
    """Find where the optimal policy changes, with V* as a formula on each piece."""
    if len(over) > 1:
        raise click.UsageError("regions takes one --over; sweep takes several")
    return mdpdsl.regions(mdpdsl.load(spec, **loading), over[0], **settings)
