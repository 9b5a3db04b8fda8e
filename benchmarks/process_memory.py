"""Read and reset the peak resident memory of a Linux process."""

import re
from pathlib import Path


def read_peak_memory_kib(pid: int) -> int:
    """Return a process's VmHWM, or 0 if it is a zombie. Unlike getrusage, this excludes its parent's memory."""
    status = Path(f"/proc/{pid}/status").read_text()
    match = re.search(r"VmHWM:\s+(\d+)", status)
    return int(match[1]) if match else 0


def reset_peak_memory(pid: int) -> None:
    """Reset a process's VmHWM to its current resident memory."""
    Path(f"/proc/{pid}/clear_refs").write_text("5")
