"""Installs Postgres, Redis and MinIO from conda-forge, once for each user."""

import hashlib
import os
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path

from filelock import FileLock

from moodline.errors import MoodlineError
from moodline_cli.terminal import print_notice

SERVERS = ("postgresql 18.*", "redis-server 8.*", "minio-server")
MAILPIT = ("mailpit",)


def ensure_installed(packages: Sequence[str] = SERVERS) -> Path:
    """Install packages unless they are cached, and return the directory of their programs."""
    # Root runs Postgres as nobody, who cannot enter root's home.
    cache_root = (
        Path("/var/cache") if os.geteuid() == 0 else Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    )
    cache = Path(os.environ.get("MOODLINE_PROGRAMS") or cache_root / "moodline").resolve()
    prefix = cache / hashlib.sha256(" ".join(packages).encode()).hexdigest()[:12]
    if not (prefix / "complete").exists():
        umask = os.umask(0o022)
        try:
            cache.mkdir(parents=True, exist_ok=True)
            with FileLock(cache / "lock"):
                _install_once(prefix, packages)
        finally:
            os.umask(umask)
    return prefix / "bin"


def _install_once(prefix: Path, packages: Sequence[str]) -> None:
    if (prefix / "complete").exists():
        return
    print_notice(f"Installing {', '.join(package.split()[0] for package in packages)} from conda-forge into {prefix}")
    command = [sys.executable, "-m", f"{__package__}.conda_install", str(prefix), *packages]
    child = subprocess.run(command, capture_output=True, text=True)
    if child.returncode:
        cause = child.stderr.strip().rpartition("\n")[2]
        raise MoodlineError(f"The programs could not be installed from conda-forge: {cause}")
    (prefix / "complete").touch()
