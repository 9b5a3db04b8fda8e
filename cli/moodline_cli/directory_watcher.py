"""Sends what a recorder leaves in a directory."""

import hashlib
import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from moodline.audio.tracks import has_video
from moodline.client.api import ApiClientError
from moodline.client.device import DeviceClient
from moodline.client.outbox import QUEUED, OutboxEntry
from moodline.files import read_json, write_json
from moodline_cli.recordings import UNKNOWN_SUFFIX, list_files, report_skipped_file

SCAN_INTERVAL_S = 1
HEARTBEAT_INTERVAL_S = 900
MAX_RETRY_DELAY_S = 300
PREEXISTING = "it was here before this directory was first watched; --existing sends such files"


@dataclass(frozen=True)
class FileVersion:
    """A file's size and modification time at one scan."""

    path: Path
    size: int
    modified_ns: int

    @property
    def signature(self) -> str:
        """A key that stays the same when the file is renamed or moved."""
        return f"{self.size} {self.modified_ns}"


class DirectoryWatcher:
    """Queues each new audio file once it has not changed for settle_s, since a recorder writes during the call."""

    def __init__(
        self, client: DeviceClient, directory: Path, kind: str, settle_s: float, include_existing: bool
    ) -> None:
        self.client = client
        self.directory = directory
        self.kind = kind
        self.settle_s = settle_s
        self.reported_paths: set[Path] = set()
        self.unchanged_since: dict[FileVersion, float] = {}
        self.preexisting_signatures = self._load_preexisting_signatures(include_existing)

    def _load_preexisting_signatures(self, include_existing: bool) -> set[str]:
        """Return the files from before the first watch, which are stored so that later ones are sent."""
        directory_digest = hashlib.sha256(bytes(self.directory.resolve())).hexdigest()[:16]
        path = self.client.outbox.directory / f"watched-{directory_digest}.json"
        if include_existing or not path.exists():
            versions = [] if include_existing else self._scan_directory()
            write_json(path, {"preexisting": [version.signature for version in versions]})
        return set(read_json(path)["preexisting"])

    def _scan_directory(self) -> list[FileVersion]:
        recordings, others = list_files(self.directory)
        for path in others:
            self._report_once(path, UNKNOWN_SUFFIX)
        versions = []
        for path in recordings:
            with suppress(FileNotFoundError):
                status = path.stat()
                versions.append(FileVersion(path, status.st_size, status.st_mtime_ns))
        return [version for version in versions if version.size]

    def _report_once(self, path: Path, reason: str) -> None:
        if path not in self.reported_paths:
            self.reported_paths.add(path)
            report_skipped_file(path, reason)

    def _queue_settled_files(self, now: float) -> None:
        self.unchanged_since = {version: self.unchanged_since.get(version, now) for version in self._scan_directory()}
        for version, since in self.unchanged_since.items():
            if version.signature in self.preexisting_signatures:
                self._report_once(version.path, PREEXISTING)
            elif now - since >= self.settle_s:
                with suppress(FileNotFoundError):
                    self._queue_file(version.path)
                self.unchanged_since[version] = float("inf")

    def _queue_file(self, path: Path) -> None:
        with path.open("rb") as file:
            is_video = has_video(file)
        if is_video:
            self._report_once(path, "it is a video")
        else:
            self.client.queue_recording(path, self.kind, delete=True)

    def send_forever(self) -> Iterator[tuple[OutboxEntry, str]]:
        """Yield each recording with its new state, as it is sent."""
        heartbeat_at = 0.0
        send_at = 0.0
        delay_s = SCAN_INTERVAL_S
        while True:
            now = time.monotonic()
            self._queue_settled_files(now)
            if now >= heartbeat_at:
                heartbeat_at = now + HEARTBEAT_INTERVAL_S
                with suppress(ApiClientError):
                    self.client.send_heartbeat()
            if now >= send_at:
                outcomes = list(self.client.send_queued())
                yield from outcomes
                is_retrying = any(state == QUEUED for _, state in outcomes)
                delay_s = min(2 * delay_s, MAX_RETRY_DELAY_S) if is_retrying else SCAN_INTERVAL_S
                send_at = now + delay_s
            time.sleep(SCAN_INTERVAL_S)
