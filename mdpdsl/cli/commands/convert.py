import click

import mdpdsl
from mdpdsl.cli.options import Keywords, model_options
from mdpdsl.cli.progress import showing_progress


@click.command("convert")
@click.argument("source", metavar="IN")
@click.argument("target", metavar="OUT")
@model_options
def command(source: str, target: str, loading: Keywords) -> None:
    """Write a model in the format that OUT's suffix names."""
    with showing_progress():
        mdpdsl.convert(source, target, **loading)
