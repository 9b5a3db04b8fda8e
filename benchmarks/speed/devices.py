"""Enrol simulated devices, and upload recordings from them."""

import hashlib
from dataclasses import dataclass
from datetime import timedelta
from uuid import uuid4

import pyrage

from benchmarks.speed.local_platform import create_staff_client, wait_until_idle
from moodline.client.api import ApiClient
from moodline.db.models import get_utc_now
from moodline.domain.roles import Role
from moodline_cli.local_stack.home import Home

UPLOAD_CHUNK_BYTES = 1 << 20  # httpx is slow to send a large body as one chunk.
HISTORY_DAYS = 2000


@dataclass(frozen=True)
class Upload:
    """Hold an encrypted recording and its metadata headers."""

    body: bytes
    headers: dict[str, str]


@dataclass
class SimulatedDevice:
    """Make recordings at intervals of one day, starting HISTORY_DAYS ago.

    Attributes:
        client: A client of the ingest service with the device's token.
        recipient: The age public key that recordings are encrypted to.
        recording_count: The number of uploads prepared so far.
    """

    client: ApiClient
    recipient: str
    recording_count: int = 0

    def prepare_upload(self, audio: bytes) -> Upload:
        """Encrypt audio as the device's next personal call."""
        ciphertext = pyrage.encrypt(audio, [pyrage.x25519.Recipient.from_str(self.recipient)])
        self.recording_count += 1
        started_at = get_utc_now() - timedelta(days=HISTORY_DAYS - self.recording_count)
        headers = {
            "Moodline-Started-At": started_at.isoformat(),
            "Moodline-Kind": "personal",
            "Moodline-Recipient": self.recipient,
            "Moodline-Sha256": hashlib.sha256(ciphertext).hexdigest(),
        }
        return Upload(ciphertext, headers)

    def upload_recording(self, audio: bytes) -> None:
        """Encrypt audio and send it to the ingest service."""
        send_upload(self.client, self.prepare_upload(audio))


def enrol_devices(home: Home, device_count: int) -> list[SimulatedDevice]:
    """Create device_count participants who consent to personal calls, and return an enrolled device for each."""
    coordinator = create_staff_client(home, Role.COORDINATOR)
    ingest_url = home.get_url("ingest")
    devices = []
    for _ in range(device_count):
        participant = coordinator.request_json("POST", "/v1/participants", {"code": uuid4().hex})
        participant_path = f"/v1/participants/{participant['id']}"
        coordinator.request_json("PUT", f"{participant_path}/consents/personal_calls", {"effective_from": "2001-01-01"})
        wait_until_idle(poll_interval_s=0.02)
        enrolment_code = coordinator.request_json("POST", f"{participant_path}/enrolment-codes")["code"]
        body = {"code": enrolment_code, "model": "Any", "captures": "participant"}
        enrolment = ApiClient(ingest_url).request_json("POST", "/v1/enrol", body)
        devices.append(SimulatedDevice(ApiClient(ingest_url, enrolment["token"]), enrolment["recipient"]))
    return devices


def send_upload(client: ApiClient, upload: Upload) -> None:
    """Send upload under a new recording id."""
    size = len(upload.body)
    chunks = (upload.body[start : start + UPLOAD_CHUNK_BYTES] for start in range(0, size, UPLOAD_CHUNK_BYTES))
    headers = upload.headers | {"Content-Length": str(size)}
    client.request("PUT", f"/v1/recordings/{uuid4()}", content=chunks, headers=headers)
