"""The file formats. To add one, write its module and list it here."""

import pkgutil
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import PurePath

from mdpdsl.core.model import Feature, Model
from mdpdsl.formats.cells import WORKBOOKS
from mdpdsl.formats.files import FilePath


@dataclass(frozen=True)
class Format:
    """Functions are named as `module:function`, and imported on first use.

    parse(Source, Overrides, **options) -> Model reads text, and read(path, Overrides, **options) anything else.
    write(Model) -> {suffix: content} gives each file of the format.
    """

    title: str
    suffixes: tuple[str, ...]  # the first is the one that is written
    parse: str | None = None
    read: str | None = None
    write: str | None = None
    signature: str | None = None  # how its text begins, where the suffix does not tell
    options: tuple[str, ...] = ()  # the keywords of `load` that it takes, besides the criterion's
    keeps_approximation: bool = False
    features: tuple[Feature, ...] = ()  # those that it can be written with


LANGUAGE = Format(
    "a spec",
    (".mdp",),
    parse="compiler.spec:compile_spec",
    write="formats.table_spec:write",
    options=("constants",),
    features=(Feature.QUANTITIES, Feature.CONSTRAINTS, Feature.PROPER),
)
TABLE = Format(
    "a CSV model",
    (".csv", ".tsv", *WORKBOOKS),
    parse="formats.table.reading:parse",
    write="formats.table.writing:write",
    signature=r"(?i)(?!#|states?\s+\w)(?=.*\b(state|from)\b)(?=.*\b(next.?state|to)\b)(?=.*[,;\t])[\w \t,;\"]+\n",
    options=("terminal", "normalize", "columns", "sheet"),
)
GYMNASIUM = Format("a Gymnasium environment", (), read="formats.gym:load_environment", options=("constants",))
PRISM = Format(
    "a PRISM model",
    (".prism", ".pm", ".nm", ".sm"),
    parse="guarded.reading:parse_prism",
    write="formats.prism:write",
    signature=r"(?:\s|//.*+)*+(?:mdp|dtmc|ctmc|module)\s(?s:.*?)\bendmodule\b",
    options=("constants", "property", "props"),
    features=(Feature.PROPER,),
)
FORMATS = (
    LANGUAGE,
    TABLE,
    GYMNASIUM,
    Format(
        "an .npz model",
        (".npz",),
        read="formats.npz:read",
        write="formats.npz:write",
        keeps_approximation=True,
        features=tuple(Feature),
    ),
    PRISM,
    Format(
        "a JANI model",
        (".jani",),
        parse="guarded.reading:parse_jani",
        signature=r'\s*\{(?s:.*?)"jani-version"',
        options=PRISM.options,
    ),
    Format(
        "a model in Cassandra's format",
        (".pomdp",),
        parse="formats.cassandra:parse",
        options=("normalize",),
        signature=r"(?:\s|#.*+)*+(?:discount|values|states|actions|observations)\s*:(?s:.*?)\bT\s*:",
    ),
)

# Formats that people have, and that we do not read, with the way on.
_ARRAYS = "in Python, read it with {}, and call mdpdsl.from_arrays or from_dict"
FOREIGN = {
    (".xls", ".xlsb", ".ods", ".numbers"): ("a spreadsheet", "save it as .xlsx or .csv"),
    (".npy",): ("a numpy array", _ARRAYS.format("numpy.load")),
    (".mat",): ("a MATLAB file", _ARRAYS.format("scipy.io.loadmat") + "; P(s, s', a) needs P.transpose(2, 0, 1)"),
    (".pkl", ".pickle"): ("a Python pickle, which can run code", _ARRAYS.format("pickle, if you trust it")),
    (".h5", ".hdf5"): ("an HDF5 file", _ARRAYS.format("h5py")),
    (".json", ".yaml", ".yml"): (
        "JSON or YAML",
        _ARRAYS.format("json or yaml") + "; a JANI model's name ends in .jani",
    ),
    (".parquet", ".feather"): ("a binary table", "in Python, read it with pandas, and pass that to mdpdsl.load"),
    (".rds", ".rda", ".rdata"): ("R's data", "in R, save its transitions with write.csv"),
    (".py", ".ipynb", ".m", ".r", ".jl"): ("a program", "have it save a CSV table, or call mdpdsl.from_arrays"),
    (".tra", ".drn", ".umb"): ("a model checker's explicit format", "give the .prism or .jani model that it came from"),
    (".modest",): ("Modest", "export it as .jani"),
    (".rddl", ".pddl", ".ppddl", ".spudd"): ("a planning language", "write it as a spec: see docs/language.md"),
    (".pomdpx",): ("a POMDP in XML", "mdpdsl solves only fully observed models"),
}


def by_suffix(path: FilePath) -> Format | None:
    suffix = PurePath(path).suffix.lower()
    return next((known for known in FORMATS if suffix in known.suffixes), None)


def by_name(source: FilePath) -> Format:
    """The format as far as the name tells. LANGUAGE may turn out to be another, `by_content`."""
    return GYMNASIUM if isinstance(source, str) and source.startswith("gym:") else by_suffix(source) or LANGUAGE


def by_content(text: str) -> Format:
    return next((known for known in FORMATS if known.signature and re.match(known.signature, text)), LANGUAGE)


def reader(kind: Format) -> Callable[..., Model]:
    function: Callable[..., Model] = pkgutil.resolve_name(f"mdpdsl.{kind.parse or kind.read}")
    return function


def writer(kind: Format) -> Callable[[Model], Mapping[str, str | bytes]]:
    function: Callable[[Model], Mapping[str, str | bytes]] = pkgutil.resolve_name(f"mdpdsl.{kind.write}")
    return function
