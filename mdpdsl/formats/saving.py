"""From a model to a file."""

import os
import warnings
from collections.abc import Iterable
from pathlib import Path

from mdpdsl.core.diagnostics import Diagnostic, Note, SpecError
from mdpdsl.core.model import Model
from mdpdsl.formats.exporting import ROUNDED, refuse_features, require_model
from mdpdsl.formats.files import FilePath, protect_inputs, write_atomically
from mdpdsl.formats.registry import FORMATS, Format, by_suffix, writer


class RoundingWarning(Note):
    """An approximate model was written as text, so it will be read back as an exact one that is nearly the same."""


def save(model: Model, path: FilePath) -> list[Path]:
    """Write the model in the format of the path's suffix, and return the files written."""
    require_model(model)
    return write_model(model, path, [source_of(model)])


def source_of(model: Model) -> str:
    """The file that the model came from, which no output may overwrite."""
    return model.origin.source.name if model.origin else model.name


def write_model(model: Model, target: FilePath, inputs: Iterable[FilePath]) -> list[Path]:
    path, kind = Path(target), format_to_write(target)
    refuse_features(model, kind.title, kind.features)
    files = {
        path if suffix == path.suffix.lower() else path.with_suffix(suffix): content
        for suffix, content in writer(kind)(model).items()
    }
    for file in files:
        protect_inputs(file, inputs)
        if file.is_dir():
            raise SpecError(f"cannot write {file}: is a directory")
    for file, content in files.items():
        write_atomically(file, content)
    if model.approximation and not kind.keeps_approximation:
        warnings.warn(f"{path}: {ROUNDED} An .npz file keeps their error bounds.", RoundingWarning, stacklevel=3)
    return list(files)


def format_to_write(target: FilePath) -> Format:
    kind = by_suffix(target)
    if kind is None or kind.write is None or Path(target).suffix.lower() != kind.suffixes[0]:
        suffixes = ", ".join(known.suffixes[0] for known in FORMATS if known.write)
        raise SpecError(Diagnostic(f"cannot write a model as {os.fspath(target)}", help=f"end the name in {suffixes}"))
    return kind
