"""The reference client of the ingest service. A directory holds its enrolment and its queue."""

import time
from collections.abc import Iterator, Mapping
from contextlib import suppress
from datetime import datetime, timedelta
from pathlib import Path

from filelock import FileLock

from moodline.audio.status import UnusableAudioError
from moodline.client.api import UNEXPECTED_REPLY, ApiClient, ApiClientError
from moodline.client.outbox import QUEUED, REFUSED, SENT, Outbox, OutboxEntry, compute_sha256
from moodline.client.transfer import format_device_time, upload_recording
from moodline.errors import MoodlineError
from moodline.files import read_json, write_json

ENROLMENT_FILE = "enrolment.json"
KEY_TIMEOUT_S = 30
# Errors that would also fail every other upload.
BLOCKING_CODES = {"unauthenticated", "unreachable", "unavailable", "busy", UNEXPECTED_REPLY}


def _is_enrolment(content: Mapping[str, object]) -> bool:
    has_fields = all(isinstance(content.get(name), str) for name in ("device_id", "token", "recipient"))
    return has_fields and str(content["recipient"]).startswith("age1")


def _measure_duration(path: Path) -> timedelta:
    """Return the length of the audio in path, or zero if it cannot be decoded."""
    from moodline.audio.decode import Decoder  # slow to import, and not needed when the start is given

    with suppress(UnusableAudioError), path.open("rb") as file:
        decoder = Decoder(file)
        return timedelta(seconds=sum(block.shape[1] for block in decoder.iterate_blocks()) / decoder.rate)
    return timedelta()


class DeviceClient:
    """An enrolled device, whose state is in directory."""

    def __init__(self, directory: Path) -> None:
        enrolment = read_json(directory / ENROLMENT_FILE)
        if not _is_enrolment(enrolment):
            raise MoodlineError(f"{directory} is not enrolled. Run `moodline phone enrol` first.")
        self.recipient: str = enrolment["recipient"]
        self.api = ApiClient(enrolment["url"], enrolment["token"])
        self.outbox = Outbox(directory)
        self.lock = FileLock(directory / "lock")

    @classmethod
    def enrol_device(cls, directory: Path, url: str, code: str, model: str, channel: int | None = None) -> DeviceClient:
        """Exchange code for a token, store it in directory, and return the client."""
        directory.mkdir(mode=0o700, parents=True, exist_ok=True)
        if _is_enrolment(read_json(directory / ENROLMENT_FILE)) and cls(directory)._is_token_usable():
            raise MoodlineError(
                f"{directory} is enrolled already. Have the clinic revoke that device first, or use another --state."
            )
        request = {"code": code, "model": model, "captures": "participant" if channel is None else "channel"}
        api = ApiClient(url)
        deadline = time.monotonic() + KEY_TIMEOUT_S
        while True:
            try:
                enrolment = api.request_json("POST", "/v1/enrol", request | {"channel": channel})
            except ApiClientError as error:
                if error.code == "not_found":
                    raise MoodlineError(f"{url} is not Moodline's ingest service.") from None
                if error.code != "key_not_ready" or time.monotonic() > deadline:
                    raise
                time.sleep(0.2)
            else:
                if not _is_enrolment(enrolment):
                    raise MoodlineError(f"{url} is not Moodline's ingest service.")
                write_json(directory / ENROLMENT_FILE, enrolment | {"url": url})
                return cls(directory)

    def set_url(self, url: str) -> None:
        """Store a new address of the same platform."""
        path = self.outbox.directory / ENROLMENT_FILE
        enrolment = read_json(path)
        self.api = ApiClient(url, enrolment["token"])
        write_json(path, enrolment | {"url": url})

    def queue_recording(
        self, file: Path, kind: str, started_at: datetime | None = None, *, delete: bool = False
    ) -> OutboxEntry:
        """Encrypt file into the queue. Without started_at, the call is taken to end at the file's modification time."""
        file_time = started_at or datetime.fromtimestamp(file.stat().st_mtime).astimezone()
        started_at = started_at or file_time - _measure_duration(file)
        with self.lock:
            return self.outbox.add_recording(file, file_time, started_at, kind, self.recipient, delete)

    def send_queued(self, *, include_refused: bool = False) -> Iterator[tuple[OutboxEntry, str]]:
        """Try each queued recording, oldest first, and yield it with its new state."""
        with self.lock:
            blocking_error = None
            for entry in self.outbox.list_entries(QUEUED) + (
                self.outbox.list_entries(REFUSED) if include_refused else []
            ):
                state, error = (QUEUED, blocking_error) if blocking_error else self._attempt_upload(entry)
                blocking_error = error if error and error.code in BLOCKING_CODES else None
                entry.message = str(error) if error else None
                self.outbox.move_entry(entry, state)
                yield entry, state

    def send_heartbeat(self) -> None:
        """Report the device's clock and queue length."""
        queued_count = len(self.outbox.list_entries(QUEUED))
        self.api.request_json(
            "POST", "/v1/heartbeat", {"sent_at": format_device_time(), "queued_recordings": queued_count}
        )

    def _is_token_usable(self) -> bool:
        try:
            self.send_heartbeat()
        except ApiClientError as error:
            return error.code != "unauthenticated"
        return True

    def _fetch_stored_sha256(self, entry: OutboxEntry) -> str | None:
        try:
            return self.api.request_json("GET", f"/v1/recordings/{entry.id}").get("sha256")
        except ApiClientError as error:
            if error.code != "not_found":
                raise
        return None

    def _attempt_upload(self, entry: OutboxEntry) -> tuple[str, ApiClientError | None]:
        ciphertext_path = self.outbox.get_ciphertext_path(entry)
        if not ciphertext_path.exists() or compute_sha256(ciphertext_path) != entry.sha256:
            return REFUSED, ApiClientError("The encrypted copy on this device is damaged.", "damaged", retry=False)
        try:
            if entry.sent_sha256 and self._fetch_stored_sha256(entry) == entry.sent_sha256:
                entry.sha256 = entry.sent_sha256
                return SENT, None
            receipt = upload_recording(self.api, self.outbox, entry)
        except ApiClientError as error:
            return (
                QUEUED if error.retry or error.code in {*BLOCKING_CODES, "expired", "not_found"} else REFUSED
            ), error
        if [receipt.get(name) for name in ("id", "sha256", "size")] != [
            entry.id,
            entry.sha256,
            ciphertext_path.stat().st_size,
        ]:
            return QUEUED, ApiClientError("The receipt does not match the recording.", "bad_receipt", retry=True)
        return SENT, None
