"""Where the bundled grammars and specs are, and where the parsers' tables are kept."""

import os
import sys
from pathlib import Path


def data_folder(name: str) -> Path:
    """`grammars` or `specs`: inside the package in a wheel, beside it in a checkout."""
    package = Path(__file__).parent.parent
    packed = package / "_data" / name
    return packed if packed.is_dir() else package.parent / name


def grammar_cache(name: str) -> str | bool:
    """Where lark may keep its tables. They are a pickle, so the folder must be this user's alone."""
    from lark import __version__

    try:
        folder = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "mdpdsl"
        folder.mkdir(0o700, parents=True, exist_ok=True)
        status = folder.stat()
    except (OSError, RuntimeError):
        return False
    if os.name == "posix" and (status.st_uid != os.getuid() or status.st_mode & 0o022):
        return False
    return str(folder / f"{name}-{sys.implementation.cache_tag}-lark{__version__}")
