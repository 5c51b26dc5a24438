from typing import Any

import click

import mdpdsl
from mdpdsl.cli.options import (
    Keywords,
    assignments,
    model_options,
    policy_option,
    presentation_options,
    solver_options,
    spec_argument,
    stage_option,
)
from mdpdsl.cli.output import WRONG, complain, named_inputs
from mdpdsl.render.progress import showing_progress


@click.command("report")
@spec_argument
@click.option("-o", "--output", metavar="FILE", required=True, help="A .html page, or a .png, .svg or .pdf picture.")
@policy_option()
@click.option("--kind", metavar="KIND", help="map, line, graph, stages or convergence. Default: what fits the model.")
@click.option("--x", metavar="VARIABLE", help="The variable that goes across a map.")
@click.option("--y", metavar="VARIABLE", help="The variable that goes up or down.")
@click.option("--flip-x", is_flag=True, help="Reverse the axis that goes across.")
@click.option("--flip-y", is_flag=True, help="Reverse the other axis.")
@click.option("--where", metavar="VARIABLE=VALUE", multiple=True, callback=assignments, help="Only these states.")
@stage_option
@presentation_options
@solver_options
@model_options
def command(
    spec: str, output: str, loading: Keywords, solving: Keywords, presentation: Keywords, **drawing: Any
) -> int:
    """Write a page to hand out, or a picture."""
    import warnings

    from mdpdsl.formats.files import protect_inputs

    protect_inputs(output, named_inputs())
    with warnings.catch_warnings(record=True, action="always", category=mdpdsl.ToleranceWarning) as caught:
        with showing_progress():
            made = mdpdsl.report(mdpdsl.load(spec, **loading), output, **solving, **presentation, **drawing)
        problems = [str(each.message) for each in caught or () if each.category is mdpdsl.ToleranceWarning]
    if not problems and not getattr(made, "ok", True):
        problems.append(f"the check failed, and {output} says why")
    for problem in problems:
        complain(problem)
    return WRONG if problems else 0
