"""From a file, a text or a name to a model."""

import io
import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import TypedDict, Unpack

from mdpdsl.compiler.constants import layered
from mdpdsl.compiler.criterion import changes_criterion
from mdpdsl.core.diagnostics import Diagnostic, Source, SpecError, did_you_mean
from mdpdsl.core.model import Model, Overrides
from mdpdsl.formats.cells import FrameLike, is_frame, read_table
from mdpdsl.formats.data_files import read_data
from mdpdsl.formats.files import FilePath, read_source
from mdpdsl.formats.library import example_source
from mdpdsl.formats.registry import (
    FOREIGN,
    FORMATS,
    GYMNASIUM,
    LANGUAGE,
    PRISM,
    TABLE,
    Format,
    by_content,
    by_name,
    reader,
)


class ReadingOptions(TypedDict, total=False):
    """How to read a model. To add an option, list it here, in its formats' `options`, and in `cli.options`."""

    discount: object
    interest: object
    horizon: object
    average: bool
    terminal: Iterable[object] | int  # states of a table at which episodes end
    normalize: bool  # divide each row by its sum
    columns: str | Mapping[str, str | Iterable[str]] | None  # the heading of each role in a table
    sheet: str | None  # of a workbook
    property: str | int | None  # of a PRISM or JANI model: its text, or its name or number
    props: FilePath | None  # a file of properties


class Loading(ReadingOptions, total=False):
    """The keywords of `load`, which every function that takes a path passes on."""

    constants: Mapping[str, object] | None


@dataclass(frozen=True)
class ModelInput:
    """A model that is opened but not yet built. A text is held whole, so that another machine can build it."""

    kind: Format
    content: Source | FilePath
    overrides: Overrides
    options: Mapping[str, object]  # those of the format's own that were given

    def __post_init__(self) -> None:
        if self.overrides.constants and "constants" not in self.kind.options:
            raise SpecError(f"cannot set {', '.join(self.overrides.constants)}: {self.kind.title} has no constants")
        for option in self.options.keys() - self.kind.options:
            takers = " or ".join(known.suffixes[0][1:].upper() for known in FORMATS if option in known.options)
            raise SpecError(f"--{option} is for {takers} models, and this is {self.kind.title}")

    def overridden(self, overrides: Overrides) -> "ModelInput":
        return replace(self, overrides=layered(self.overrides, overrides))

    def build(self) -> Model:
        return reader(self.kind)(self.content, self.overrides, **self.options)


def load(
    source: FilePath | FrameLike, constants: Mapping[str, object] | None = None, **options: Unpack[ReadingOptions]
) -> Model:
    """The model in a file of any format, in a DataFrame, on standard input (`-`), in `example:NAME` or in `gym:ID`.

    `constants`, `discount`, `interest`, `horizon` and `average` override what it says.
    A constant may be `"@FILE"`.
    """
    return opened(source, constants=constants, **options).build()


def loads(
    text: str, constants: Mapping[str, object] | None = None, *, name: str = "<spec>", **options: Unpack[ReadingOptions]
) -> Model:
    """The model in a spec's text. Messages call it `name`."""
    if not isinstance(text, str):
        raise SpecError(f"loads takes a spec's text, not {type(text).__name__}")
    source = Source(name, io.StringIO(text.removeprefix("\ufeff"), newline=None).read())
    return ModelInput(by_content(source.text), source, *sorted_options({"constants": constants, **options})).build()


def opened(source: FilePath | FrameLike, **loading: Unpack[Loading]) -> ModelInput:
    overrides, options = sorted_options(loading)
    kind, content = _content(source, loading.get("sheet"))
    if kind is TABLE:
        options.pop("sheet", None)
    if kind is PRISM and isinstance(content, Source) and "[" not in str(options.get("property")):
        beside = os.path.splitext(content.name)[0] + ".props"  # where `convert` writes them
        if "props" not in options and not changes_criterion(overrides) and os.path.isfile(beside):
            options["props"] = read_source(beside)
    return ModelInput(kind, content, _with_data(overrides), options)


def files_named(loading: Loading) -> list[str]:
    """Those that the constants are read from."""
    return list(_data_files(loading.get("constants") or {}).values())


def _data_files(constants: Mapping[str, object]) -> dict[str, str]:
    return {name: text[1:] for name, text in constants.items() if isinstance(text, str) and text.startswith("@")}


def _with_data(overrides: Overrides) -> Overrides:
    data = {name: read_data(read_table(path)) for name, path in _data_files(overrides.constants).items()}
    return replace(overrides, constants={**overrides.constants, **data})


def sorted_options(loading: Loading) -> tuple[Overrides, dict[str, object]]:
    """What overrides the model, and what tells its reader how to read it. An empty option counts as not given."""
    for option in loading.keys() - Loading.__optional_keys__:
        raise SpecError(
            Diagnostic(f"there is no option {option}", help=did_you_mean(option, Loading.__optional_keys__))
        )
    criterion = loading.get("discount"), loading.get("horizon"), loading.get("average", False), loading.get("interest")
    overrides = Overrides(dict(loading.get("constants") or {}), *criterion)
    options = {name: value for name, value in loading.items() if name not in vars(overrides) and _given(value)}
    return overrides, options | ({"props": read_source(props)} if (props := loading.get("props")) else {})


def _given(value: object) -> bool:
    return value is not None and value is not False and not (isinstance(value, list | tuple | dict) and not value)


def _content(source: FilePath | FrameLike, sheet: str | None) -> tuple[Format, Source | FilePath]:
    if is_frame(source):
        return TABLE, read_table(source, sheet)
    if not isinstance(source, str | os.PathLike):
        raise SpecError(f"load takes a path or a DataFrame, not {type(source).__name__}")
    if isinstance(source, str) and "\n" in source:
        raise SpecError(Diagnostic("load takes a path, and this is several lines", help="for a spec's text, use loads"))
    if isinstance(source, str) and source.startswith("example:"):
        return LANGUAGE, example_source(source)
    kind = by_name(source)
    if kind is TABLE:
        return kind, read_table(source, sheet)
    for suffixes, (what, way_on) in FOREIGN.items():
        if kind is LANGUAGE and os.fspath(source).lower().endswith(suffixes):
            raise SpecError(Diagnostic(f"mdpdsl does not read {source}, which is {what}", help=way_on))
    if kind.read:
        return kind, str(source).removeprefix("gym:") if kind is GYMNASIUM else source
    text = read_source(source)
    return by_content(text.text) if kind is LANGUAGE else kind, text
