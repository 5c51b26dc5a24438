import click

import mdpdsl
from mdpdsl.cli.options import Keywords, model_options, policy_option
from mdpdsl.render.progress import showing_progress


@click.command("convert")
@click.argument("source", metavar="IN")
@click.argument("target", metavar="OUT")
@policy_option("Write the Markov chain that this policy induces")
@model_options
def command(source: str, target: str, policy: str | None, loading: Keywords) -> None:
    """Write a model in the format that OUT's suffix names."""
    with showing_progress():
        mdpdsl.convert(source, target, policy, **loading)
