"""States of two integer variables, laid out as rows and columns: as answers are printed, and as students write them."""

from dataclasses import dataclass

import numpy as np

from mdpdsl.core.arrays import Ints
from mdpdsl.core.model import Model
from mdpdsl.core.states import States
from mdpdsl.questions.compass import Compass

ARROWS = "→↗↑↖←↙↓↘"  # anticlockwise, an eighth of a turn apart

_MOST_ROWS, _MOST_COLUMNS = 50, 30


@dataclass(frozen=True, eq=False)
class Grid:
    corner: str
    row_labels: list[str]
    column_labels: list[str]
    places: Ints  # [row, column]: a position among the states shown, or -1 where there is no state
    shown: Ints

    @classmethod
    def fitting(cls, states: States, shown: Ints) -> "Grid | None":
        """None unless these states are two integers, and fill a fair part of a rectangle that can be read."""
        variables = states.variables
        if len(variables) != 2 or len(shown) > _MOST_ROWS * _MOST_COLUMNS or not all(v.is_integer for v in variables):
            return None
        names = [variable.name.casefold() for variable in variables]
        down, across = (1, 0) if names[0] in ("x", "col", "column") else (0, 1)
        rows, row_of = np.unique(states.codes[down, shown], return_inverse=True)
        columns, column_of = np.unique(states.codes[across, shown], return_inverse=True)
        if len(rows) > _MOST_ROWS or len(columns) > _MOST_COLUMNS or not 0 < len(rows) * len(columns) <= 4 * len(shown):
            return None
        places = np.full((len(rows), len(columns)), -1)
        places[row_of, column_of] = np.arange(len(shown))
        if (names[across], names[down]) == ("x", "y"):  # as on a graph, y grows upward
            rows, places = rows[::-1], places[::-1]
        return cls(
            f"{variables[down].name} \\ {variables[across].name}",
            [str(variables[down].domain[code]) for code in rows.tolist()],
            [str(variables[across].domain[code]) for code in columns.tolist()],
            places,
            shown,
        )

    def arrows(self, model: Model) -> dict[str, str]:
        """The arrow of each action that is a move on this grid, by its name. No two actions share one."""
        rows, columns = np.nonzero(self.places >= 0)
        compass = Compass(model, self.shown[self.places[rows, columns]], columns - 1j * rows)
        arrows = {
            model.action_names[action]: ARROWS[round(float(np.angle(step)) / (np.pi / 4)) % 8]
            for action, step in compass.usual_steps.items()
        }
        return arrows if len(set(arrows.values())) == len(arrows) else {}
