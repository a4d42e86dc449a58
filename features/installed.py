"""Read a data file that another package installs, without importing that package.

The packages' own loaders read far more than is needed here: that of pymispwarninglists takes seconds and
hundreds of megabytes.
"""

import json
from importlib.util import find_spec
from pathlib import Path
from typing import Any


def read_json(package: str, path: str) -> Any:
    """`path` is relative to the package's folder. Raises `ModuleNotFoundError` if it is not installed."""
    spec = find_spec(package)
    if spec is None or spec.origin is None:
        raise ModuleNotFoundError(f"hamgate needs the {package} package")
    return json.loads((Path(spec.origin).parent / path).read_bytes())
