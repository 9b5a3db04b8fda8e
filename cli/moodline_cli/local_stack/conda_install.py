"""Install conda-forge packages into a prefix: `python conda_install.py PREFIX PACKAGE...`.

`scripts/find_python` runs this file before Moodline is installed, so it imports only py-rattler.
"""

import asyncio
import os
import sys
from collections.abc import Sequence
from pathlib import Path

import rattler


async def install_packages(prefix: Path, packages: Sequence[str]) -> None:
    """Solve and install packages into prefix."""
    records = await rattler.solve(["conda-forge"], packages, virtual_packages=rattler.VirtualPackage.detect())
    await rattler.install(records, prefix, cache_dir=prefix.parent / "packages", show_progress=False)


if __name__ == "__main__":
    asyncio.run(install_packages(Path(sys.argv[1]), sys.argv[2:]))
    os._exit(0)  # py-rattler sometimes crashes as the interpreter exits
