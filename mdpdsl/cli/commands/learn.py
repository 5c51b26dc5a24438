from typing import Any

import click

import mdpdsl
from mdpdsl.cli.options import alpha_option, constants_option, method_option, policy_option
from mdpdsl.cli.output import prints_result


@click.command("learn")
@click.argument("episodes")
@method_option(required=True)
@alpha_option
@click.option("--discount", metavar="G", help="The discount. Default: the spec's.")
@click.option("--spec", metavar="SPEC", type=click.Path(readable=False), help="The true model, to compare with.")
@policy_option("Compare with this policy's values, and not V*")
@constants_option
@prints_result
def command(episodes: str, **learning: Any) -> object:
    """Replay Monte Carlo, TD, SARSA or Q-learning on episodes.

    EPISODES is a table with the columns episode, state, action, reward and next_state.
    """
    return mdpdsl.learn(episodes, **learning)
