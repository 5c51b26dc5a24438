"""The picture of a model is that of its solution."""

from mdpdsl.core.model import Model
from mdpdsl.questions.values import solve
from mdpdsl.render.pictures import plot
from mdpdsl.render.pictures.canvas import Picture


def draw(model: Model, **options: object) -> Picture:
    return plot(solve(model), **options)
