"""Compare our answers with a table of published ones: python .ci/published.py results.csv

Its columns are model, props, constants, property and value. Paths are from the table's own folder.
"""

import csv
import sys
from collections.abc import Iterator
from fractions import Fraction
from pathlib import Path

import mdpdsl

TOLERANCE = 1e-6  # relative
SMALL = 100_000  # states times stages, up to which a published fraction must come out exactly


def mismatches(folder: Path, row: dict[str, str]) -> Iterator[str]:
    constants = dict(setting.split("=") for setting in row["constants"].split())
    props = folder / row["props"] if row["props"] else None
    model = mdpdsl.load(folder / row["model"], constants, property=row["property"], props=props)
    published = Fraction(row["value"])
    solution = mdpdsl.solve(model, "fast", TOLERANCE, relative=True)
    if not (solution.ok and abs(solution.value() - published) <= TOLERANCE * published):
        yield f"fast gives {solution.value()} within {solution.error_bound}"
    is_exact = "." not in row["value"] and len(model.states) * (model.horizon or 1) <= SMALL
    if is_exact and Fraction(exact := str(mdpdsl.solve(model, "exact").value())) != published:
        yield f"exact gives {exact}"


def main(table: Path) -> int:
    rows, wrong = list(csv.DictReader(table.read_text("utf-8").splitlines())), 0
    for row in rows:
        if found := list(mismatches(table.parent, row)):
            wrong += 1
            print(f"{row['model']} {row['constants']} {row['property']} is {row['value']}, but {', and '.join(found)}")
    print(f"{len(rows) - wrong} of {len(rows)} published results match.")
    return int(wrong > 0 or not rows)


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1])))
