import click

import mdpdsl
from mdpdsl.cli.options import Keywords, model_options, policy_option, spec_argument
from mdpdsl.cli.output import prints_result


@click.command("chain")
@spec_argument
@policy_option("The policy, by default the optimal one")
@click.option("--state", metavar="S", help="Begin in this state. Default: the start.")
@click.option("--steps", metavar="N", type=int, help="Give the distribution of the state after each of N steps.")
@model_options
@prints_result
def command(spec: str, policy: str | None, state: str | None, steps: int | None, loading: Keywords) -> object:
    """Follow a policy's Markov chain: its endings, length and long run."""
    return mdpdsl.chain(spec, policy, state, steps=steps, **loading)
