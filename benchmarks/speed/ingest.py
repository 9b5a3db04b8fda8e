"""Compare the upload rate of the ingest service with that of a minimal route, while the workers are paused."""

import os
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from statistics import median

from benchmarks.output import TableRow, print_table
from benchmarks.process_memory import read_peak_memory_kib, reset_peak_memory
from benchmarks.speed.devices import SimulatedDevice, Upload, enrol_devices, send_upload
from benchmarks.speed.local_platform import list_processes, pause_services, run_platform
from moodline.client.api import ApiClient
from moodline.infra.jobs.broker import WORKERS
from moodline_cli.local_stack.home import Home, find_free_port, is_port_free

UPLOADS_PER_ROUND_BY_SIZE = {100_000: 200, 1_000_000: 80, 50_000_000: 4}  # Sizes are in bytes.
MEMORY_TEST_SIZES = (50_000_000, 1_000_000_000)
ROUND_COUNT = 3
DEVICE_COUNT = 4


def run_benchmark(data_directory: Path) -> None:
    """Print uploads per second by size, and the peak memory for large uploads. data_directory is not used."""
    with run_platform() as home:
        devices = enrol_devices(home, DEVICE_COUNT)
        with pause_services(home, WORKERS):
            with _run_baseline_server() as baseline_url:
                baseline_clients = [ApiClient(baseline_url) for _ in devices]
                rows = [_compare_upload_rates(devices, baseline_clients, size) for size in UPLOADS_PER_ROUND_BY_SIZE]
            print_table(["Upload", "Ingest, a second", "Bare route", "Share"], rows)
            for size in MEMORY_TEST_SIZES:
                _print_peak_memory(home, devices[0], size)


@contextmanager
def _run_baseline_server() -> Iterator[str]:
    """Run baseline_server in a subprocess, and yield its URL once it listens."""
    port = find_free_port()
    command = [sys.executable, "-m", "benchmarks.speed.baseline_server"]
    with subprocess.Popen(command, env=os.environ | {"MOODLINE_PORT": str(port)}) as server:
        try:
            while is_port_free(port):
                if server.poll() is not None:
                    raise RuntimeError(f"The baseline server exited with status {server.returncode} at start-up.")
                time.sleep(0.1)
            yield f"http://127.0.0.1:{port}"
        finally:
            server.terminate()


def _compare_upload_rates(
    devices: Sequence[SimulatedDevice], baseline_clients: Sequence[ApiClient], size: int
) -> TableRow:
    """Return the table row for uploads of size bytes, from rounds that alternate between the two servers."""
    ingest_clients = [device.client for device in devices]
    ingest_rates = []
    baseline_rates = []
    for _ in range(ROUND_COUNT):
        ingest_rates.append(_measure_upload_rate(devices, ingest_clients, size))
        baseline_rates.append(_measure_upload_rate(devices, baseline_clients, size))
    ingest_rate = median(ingest_rates)
    baseline_rate = median(baseline_rates)
    return [f"{size / 1e6:g} MB", f"{ingest_rate:.1f}", f"{baseline_rate:.1f}", f"{ingest_rate / baseline_rate:.2f}"]


def _measure_upload_rate(devices: Sequence[SimulatedDevice], clients: Sequence[ApiClient], size: int) -> float:
    """Return the uploads per second of one round, in which the clients send concurrently."""
    uploads = [device.prepare_upload(bytes(size)) for device in devices]
    uploads_per_client = UPLOADS_PER_ROUND_BY_SIZE[size] // len(clients)

    def send_repeatedly(client: ApiClient, upload: Upload) -> None:
        for _ in range(uploads_per_client):
            send_upload(client, upload)

    started_at = time.monotonic()
    with ThreadPoolExecutor(len(clients)) as executor:
        list(executor.map(send_repeatedly, clients, uploads))  # Consuming the results raises a thread's exception.
    return uploads_per_client * len(clients) / (time.monotonic() - started_at)


def _print_peak_memory(home: Home, device: SimulatedDevice, size: int) -> None:
    ingest_pid = list_processes(home, ["ingest"])[0].pid
    reset_peak_memory(ingest_pid)
    device.upload_recording(bytes(size))
    peak_memory_kib = read_peak_memory_kib(ingest_pid)
    print(f"\nIngest's peak memory during an upload of {size / 1e6:g} MB: {peak_memory_kib / 1000:.0f} MB")
