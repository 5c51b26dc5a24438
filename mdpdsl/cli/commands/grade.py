from typing import Any

import click

import mdpdsl
from mdpdsl.cli.options import (
    Keywords,
    alpha_option,
    backend_option,
    comma_separated,
    method_option,
    model_options,
    policy_option,
    roster_option,
    spec_argument,
    stage_or_all,
)
from mdpdsl.cli.output import prints_result


@click.command("grade")
@spec_argument
@click.argument("answers", metavar="ANSWER...", nargs=-1)
@click.option(
    "--ask",
    metavar="PART,...",
    multiple=True,
    callback=comma_separated,
    help="Some of values, actions, q and bias. Default: whatever any sheet answers.",
)
@click.option("--template", is_flag=True, help="Write the blank sheet instead.")
@roster_option
@click.option(
    "--tolerance", metavar="X", type=float, help="The error, or loss, to allow. Default: 1e-6, or less if V is tiny."
)
@click.option("--digits", metavar="N", type=int, default=2, help="Significant digits in a rounded value. Default: 2.")
@policy_option("The exercise asks for this policy's values")
@click.option("--sweeps", metavar="K", type=int, help="The exercise asks for the values after K synchronous sweeps.")
@click.option(
    "--stage", metavar="T", type=stage_or_all, help="With a horizon, the stage that must be answered, or all."
)
@method_option()
@alpha_option
@backend_option
@model_options
@prints_result
def command(spec: str, answers: tuple[str, ...], loading: Keywords, **settings: Any) -> object:
    """Mark students' sheets, or another solver's answer.

    A folder means its answers. With --method, SPEC is a table of episodes, and the exercise is that of learn.
    """
    return mdpdsl.grade(spec, *answers, **settings, **loading)
