"""Print each requirement of mdpdsl, and of the extras named, at the lowest version that pyproject.toml allows."""

import re
import sys
import tomllib
from pathlib import Path

project = tomllib.loads((Path(__file__).parent.parent / "pyproject.toml").read_text("utf-8"))["project"]
extras = [requirement for extra in sys.argv[1:] for requirement in project["optional-dependencies"][extra]]
for requirement in project["dependencies"] + extras:
    if not re.match(r"[\w.\[\]-]+>=", requirement):
        sys.exit(f"{requirement} has no lower bound")
    print(requirement.replace(">=", "==", 1))
