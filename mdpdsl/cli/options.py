"""The flags that commands share. Each is a decorator; a bundle arrives as one dictionary of keyword arguments."""

from collections.abc import Callable
from functools import wraps
from typing import Any, TypeAlias

import click

Command: TypeAlias = Callable[..., Any]
Decorator: TypeAlias = Callable[[Command], Command]
Keywords: TypeAlias = dict[str, Any]


def bundle(name: str, **options: Decorator) -> Decorator:
    """These options, passed to the command as the one argument `name`."""

    def decorate(command: Command) -> Command:
        @wraps(command)
        def bundled(**arguments: Any) -> Any:
            keywords = {key: arguments.pop(key) for key in options}
            return command(**arguments, **{name: keywords})

        decorated: Command = bundled
        for option in reversed(options.values()):
            decorated = option(decorated)
        return decorated

    return decorate


def assignments(context: click.Context, parameter: click.Parameter, texts: tuple[str, ...]) -> dict[str, str]:
    """The callback of a repeatable NAME=E option."""
    values: dict[str, str] = {}
    for text in texts:
        name, _, value = (part.strip() for part in text.partition("="))
        if not name or not value:
            raise click.BadParameter(f"write {parameter.metavar}, not {text!r}")
        if name in values:
            raise click.BadParameter(f"{name} is given twice")
        values[name] = value
    return values


def comma_separated(context: click.Context, parameter: click.Parameter, texts: tuple[str, ...]) -> list[str]:
    """The callback of a repeatable A,B option."""
    names = [name.strip() for text in texts for name in text.split(",")]
    if not all(names):
        raise click.BadParameter("a name is missing")
    return list(dict.fromkeys(names))


def stage_or_all(text: str) -> int | str:
    """The type of a --stage that may also be `all`."""
    if text != "all" and not text.removeprefix("-").isdecimal():
        raise ValueError(f"{text!r} is neither a whole number nor all")
    return text if text == "all" else int(text)


spec_argument = click.argument("spec")

constants_option = click.option(
    "--set",
    "constants",
    metavar="NAME=E",
    multiple=True,
    callback=assignments,
    help="Override a constant, or read it from @FILE.",
)

# `loading` is for `load(spec, **loading)`.
model_options = bundle(
    "loading",
    constants=constants_option,
    discount=click.option("--discount", metavar="E", help="Use this discount."),
    interest=click.option("--interest", metavar="E", help="Discount continuously, at this rate."),
    horizon=click.option("--horizon", metavar="E", help="Use this horizon; inf for none."),
    average=click.option("--average", is_flag=True, help="Use the long-run reward per step."),
    terminal=click.option("--terminal", metavar="STATE", multiple=True, help="In a table, episodes end in this state."),
    normalize=click.option("--normalize", is_flag=True, help="Divide each row of a table by its sum."),
    columns=click.option(
        "--columns",
        metavar="ROLE=HEADING,...",
        multiple=True,
        callback=lambda context, parameter, texts: ",".join(texts) or None,
        help="Which of a table's columns is the state, next_state, action, probability, reward and so on.",
    ),
    sheet=click.option("--sheet", metavar="NAME", help="The sheet of an .xlsx workbook."),
    property=click.option("--property", metavar="P", help="Of a PRISM or JANI model: its text, name or number."),
    props=click.option("--props", metavar="FILE", type=click.Path(readable=False), help="A file of PRISM properties."),
)

backend_option = click.option(
    "--backend",
    metavar="NAME",
    default="auto",
    help="auto (default), exact, fast, vi, gs, pi, mpi, prioritized, rtdp, lp, or another that is installed.",
)
tolerance_option = click.option(
    "--tolerance", metavar="X", type=float, default=1e-6, help="The error to prove. Default: 1e-6."
)
relative_option = click.option("--relative", is_flag=True, help="The tolerance is a share of each value's own size.")
sweeps_option = click.option("--sweeps", metavar="K", type=int, help="Sweeps in each evaluation of mpi.")
budget_option = click.option("--budget", metavar="SECONDS", type=float, help="How long a backend may work.")

# `solving` is for `solve(model, **solving)`, or `Settings(**solving)`.
solver_options = bundle(
    "solving", backend=backend_option, tolerance=tolerance_option, sweeps=sweeps_option, budget=budget_option
)

state_option = click.option("--state", metavar="S", help='One state, such as cool or "2, 3".')
stage_option = click.option("--stage", metavar="T", type=int, help="With a horizon, this stage. Default: 0.")
q_option = click.option("--q", is_flag=True, help="Show Q for every action.")
roster_option = click.option(
    "--roster",
    metavar="FILE",
    type=click.Path(readable=False),
    help="A column student, and one for each constant: each student gets a variant.",
)
alpha_option = click.option("--alpha", metavar="A", help="The step size. Without it, mc and every-visit average.")

# `presentation` is for `result.presented(**presentation)`.
presentation_options = bundle(
    "presentation",
    decimals=click.option(
        "--decimals", metavar="N", type=int, help="Round results to N places, except in JSON and CSV."
    ),
    title=click.option("--title", metavar="TEXT", help="Head the result with this, and not with the spec's path."),
)

# `showing` is for `solve(model, **showing)`.
solution_options = bundle(
    "showing",
    state=state_option,
    stage=click.option(
        "--stage", metavar="T", type=stage_or_all, help="With a horizon, this stage, or all. Default: 0."
    ),
    q=q_option,
    of=click.option("--of", metavar="NAME", help="Make this quantity the objective, constraints aside."),
    roster=roster_option,
    symbolic=click.option(
        "--symbolic",
        metavar="NAME,...",
        multiple=True,
        callback=comma_separated,
        help="Give formulas in these constants, or in discount.",
    ),
)


def method_option(required: bool = False) -> Decorator:
    text = "How to learn from episodes: mc (first visit), every-visit, td, sarsa, q, or model (count, and solve)."
    return click.option("--method", metavar="M", required=required, help=text)


def policy_option(purpose: str = "The policy", **settings: Any) -> Decorator:
    """`settings` are click's, such as `required` or `default`."""
    text = f'{purpose}: a name from the spec, uniform, optimal, an action, "STATE: ACTION, ...", or an answer file.'
    return click.option("--policy", metavar="P", type=click.Path(readable=False), help=text, **settings)
