"""Measure mdpdsl and its peers side by side: python -m benchmarks [SUITE...] [--chart FILE]"""

import argparse
from statistics import geometric_mean

from benchmarks.measuring import Comparison
from benchmarks.suites import SUITES

MEANS = {"matrices": 2, "questions": 2, "files": 2, "floats": 3, "unseen": 3}  # the targets for whole suites


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("suites", nargs="*", metavar="SUITE", help=f"any of {', '.join(SUITES)}; by default all")
    parser.add_argument("--chart", help="draw the speed-ups to this file")
    arguments = parser.parse_args()
    print("| work | seconds | MB | against | seconds | MB | speed-up | target |")
    print("| --- | ---: | ---: | --- | ---: | ---: | ---: | ---: |")
    results: dict[str, list[Comparison]] = {}
    for name in arguments.suites or SUITES:
        for comparison in SUITES[name]():
            results.setdefault(name, []).append(comparison)
            print(row(comparison), flush=True)
    for name in filter(results.__contains__, MEANS):
        mean = geometric_mean(c.speed_up for c in results[name])
        print(f"\nGeometric mean of {name}: {mean:.1f}x (target {MEANS[name]}x)")
    if arguments.chart:
        draw([c for name, suite in results.items() if name != "commands" for c in suite], arguments.chart)


def row(c: Comparison) -> str:
    ours, theirs = (f"{m.seconds:.{3 if m.seconds < 0.1 else 2}f} | {m.megabytes:,.0f}" for m in (c.ours, c.theirs))
    missed = "" if c.speed_up >= c.target else " **missed**"
    speed_up = f"{c.speed_up:.0f}" if c.speed_up >= 10 else f"{c.speed_up:#.2g}"
    return f"| {c.work} | {ours} | {c.peer} | {theirs} | {speed_up}x{missed} | {c.target:.2g}x |"


def draw(comparisons: list[Comparison], path: str) -> None:
    from matplotlib.figure import Figure

    figure = Figure((7.5, 0.3 * len(comparisons) + 1), layout="constrained")
    axes, names = figure.subplots(), [c.work for c in comparisons]
    bars = axes.barh(names, [c.speed_up - 1 for c in comparisons], left=1, color="#4c78a8")
    axes.bar_label(bars, [f"{c.speed_up:.1f}x" for c in comparisons], padding=12, fontsize=8)
    axes.scatter([c.target for c in comparisons], names, marker="|", s=200, color="#e45756", label="target", zorder=3)
    axes.set(xscale="log", xlabel="times as fast as the fastest correct peer")
    axes.margins(x=0.15)
    axes.invert_yaxis()
    axes.legend(loc="upper right", frameon=False)
    axes.spines[["top", "right"]].set_visible(False)
    figure.savefig(path, dpi=110)


main()
