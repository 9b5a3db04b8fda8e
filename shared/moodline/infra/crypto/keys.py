"""Key files, with one key on each line. The first key encrypts, and all decrypt.

A file is read again when it changes, so keys rotate without a restart.
"""

from functools import lru_cache
from pathlib import Path

from moodline.errors import MoodlineError
from moodline.settings import get_settings, require_strong_secret


class KeyUnavailableError(MoodlineError):
    """A service has the wrong key or cannot read it. Its jobs are held until an operator repairs that."""


def load_keys(kind: str) -> tuple[str, ...]:
    """Return the keys of kind (audio, records, audit or annotation), newest first."""
    path: Path = get_settings().get_required(f"{kind}_key_file")
    try:
        status = path.stat()
        return _read_key_file(path, status.st_ino, status.st_mtime_ns)
    except OSError as error:
        raise KeyUnavailableError(f"The {kind} key cannot be read from {path}: {error.strerror}.") from None


def load_recipient(kind: str) -> str:
    """Return the age recipient of kind (backup or annotation)."""
    path: Path = get_settings().get_required(f"{kind}_recipient_file")
    return path.read_text().strip()


@lru_cache(maxsize=8)
def _read_key_file(path: Path, *version: int) -> tuple[str, ...]:
    keys = tuple(line.strip() for line in path.read_text().splitlines() if line.strip() and not line.startswith("#"))
    for key in keys or ("",):
        require_strong_secret(f"The key in {path}", key, 32)
    return keys
