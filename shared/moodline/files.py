"""Atomic writes of files that only their owner can read."""

import json
import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO


@contextmanager
def write_atomically(path: Path, mode: int = 0o600) -> Iterator[BinaryIO]:
    """Yield a temporary file that replaces path when the context exits without an exception."""
    descriptor, temporary_path = tempfile.mkstemp(dir=path.parent, prefix=".unfinished-")
    try:
        with os.fdopen(descriptor, "wb") as file:
            os.fchmod(descriptor, mode)
            yield file
            file.flush()
            os.fsync(descriptor)
        Path(temporary_path).replace(path)
    finally:
        Path(temporary_path).unlink(missing_ok=True)


def write_json(path: Path, content: object) -> None:
    """Write content to path as JSON, atomically."""
    with write_atomically(path) as file:
        file.write(json.dumps(content, indent=1).encode())


def read_json(path: Path) -> dict[str, Any]:
    """Return the JSON object in path, or an empty one if the file does not exist."""
    return json.loads(path.read_bytes()) if path.exists() else {}


def get_data_directory() -> Path:
    """Return the user's XDG data directory."""
    return Path(os.environ.get("XDG_DATA_HOME") or Path.home() / ".local/share")
