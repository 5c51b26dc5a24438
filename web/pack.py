"""Run by bundle.js inside Pyodide: packs Python's files so that a browser has as little as possible to do.

Modules are compiled beforehand, and so are the parser's tables. An archive is gzipped, and holds a line of JSON with
each file's path and size, and then the files.
"""

import gzip
import json
import marshal
import os
import shutil
import sys
import zipfile
from collections.abc import Iterator
from importlib.util import MAGIC_NUMBER
from pathlib import Path

PROJECT, LIBRARIES, DIST, SITE = Path("/project"), Path("/libraries"), Path("/dist"), Path("/site")
UNUSED_FOLDERS = {"tests", "test", "testing", "benchmarks", "f2py", "include", "__pycache__", "_examples"}
UNUSED_SUFFIXES = {".pyi", ".pxd", ".pyx", ".a", ".h", ".c"}


def compiled(source: bytes, name: str) -> bytes:
    return MAGIC_NUMBER + bytes(12) + marshal.dumps(compile(source, name, "exec", dont_inherit=True))


def files(folder: Path, name: str) -> Iterator[tuple[str, bytes]]:
    for root, folders, names in folder.walk():
        folders[:] = sorted(set(folders) - UNUSED_FOLDERS)
        for path in (root / each for each in sorted(names)):
            target = f"{SITE}/{name}/{path.relative_to(folder)}"
            if path.suffix == ".py":
                yield f"{target}c", compiled(path.read_bytes(), target)
            elif path.suffix not in UNUSED_SUFFIXES or path.name == "__init__.pyi":  # which lists lazy names
                yield target, path.read_bytes()


def write_archive(name: str, contents: dict[str, bytes]) -> None:
    index = json.dumps([[path, len(content)] for path, content in contents.items()])
    (DIST / name).write_bytes(gzip.compress(b"".join([index.encode(), b"\n", *contents.values()]), 6))


def write_standard_library() -> None:
    original = next(path for path in sys.path if path.endswith(".zip"))
    with (
        zipfile.ZipFile(original) as old,
        zipfile.ZipFile(DIST / "python_stdlib.zip", "w", zipfile.ZIP_DEFLATED) as new,
    ):
        for name in old.namelist():
            is_module = name.endswith(".py")
            new.writestr(name + "c" * is_module, compiled(old.read(name), name) if is_module else old.read(name))


def pack() -> str:
    """Writes the archives, and gives what the page itself needs to know."""
    os.umask(0o022)
    sys.dont_write_bytecode, os.environ["XDG_CACHE_HOME"] = True, str(SITE / "cache")
    contents = dict(files(PROJECT / "mdpdsl", "mdpdsl")) | dict(files(PROJECT / "grammars", "mdpdsl/_data/grammars"))
    contents[f"{SITE}/threadpoolctl.py"] = (LIBRARIES / "threadpoolctl.py").read_bytes()
    for name in "numpy", "flint", "python_flint.libs", "lark":
        contents |= files(LIBRARIES / name, name)

    sys.path += [str(PROJECT), str(LIBRARIES)]
    import mdpdsl
    from mdpdsl.language.scopes import RULES
    from mdpdsl.render.writers.html import STYLE

    mdpdsl.load("example:racing_car")
    write_archive("packages.bin", contents | dict(files(SITE / "cache", "cache")))
    with zipfile.ZipFile(DIST / "sympy.zip", "w", zipfile.ZIP_DEFLATED) as rarely_needed:
        for path, content in [*files(LIBRARIES / "sympy", "sympy"), *files(LIBRARIES / "mpmath", "mpmath")]:
            rarely_needed.writestr(path.removeprefix(f"{SITE}/"), content)
    write_standard_library()

    for licence in [PROJECT / "LICENSE", *LIBRARIES.glob("*.dist-info/**/LICENSE*")]:
        if licence.is_file():
            target = DIST / "licenses" / Path(*licence.parts[2:])
            target.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(licence, target)
    examples = [
        {"name": entry.name, "title": entry.title, "book": entry.book, "text": mdpdsl.examples(entry.name)}
        for entry in mdpdsl.examples().entries + mdpdsl.examples(hard=True).entries
    ]
    return json.dumps({"examples": examples, "rules": RULES, "style": STYLE})
