"""Write a compatibility snapshot of a small platform: `python -m tests.stored.make NAME`.

Run it once for each release, and never edit its output. The keys and tokens are valid only for the snapshot.
"""

import json
import os
import shutil
import subprocess
import sys
import tempfile
from datetime import timedelta
from itertools import repeat
from pathlib import Path

import numpy as np
from onnx import numpy_helper, parser

import moodline_migrations
from moodline.audio.encode import encode_audio
from moodline.db.engine import open_transaction
from moodline.db.models import RegisteredModel
from moodline.domain import model_registry
from moodline.domain.roles import Role
from moodline.emotion.model import EmotionModel, EnsembleMember, ModelCard
from moodline.infra.storage import object_store
from moodline_cli.local_stack import launcher
from moodline_cli.local_stack.home import Home
from tests.integration.records.annotation.test_safeguards import complete_queue
from tests.support.audio_fixtures import generate_speech
from tests.support.factories import EnrolledParticipant, assert_ok, create_staff, wait_until_idle

KEYS = (
    "audio/key",
    "records/key",
    "audit/key",
    "backup.key",
    "backup/recipient",
    "annotation/key",
    "annotation-recipient/recipient",
)
NETWORK = """<ir_version: 9, opset_import: ["" : 13]>
small (float[1, frames, 62] features) => (float[1, 2] emotion) {
    mean = ReduceMean <axes = [1], keepdims = 0> (features)
    emotion = MatMul (mean, weights)
}"""


def build_small_model():
    weights = np.random.default_rng(0).normal(0, 0.01, (62, 2)).astype(np.float32)
    network = parser.parse_model(NETWORK)
    network.graph.initializer.append(numpy_helper.from_array(weights, "weights"))
    card = ModelCard(system="small", features="whisper-mel-1", front_end="any", members=[EnsembleMember()])
    return EmotionModel.from_networks(card, [network.SerializeToString()])


def populate_platform(home):
    """Create the test data and return the credentials and the expected API responses."""
    roles = (Role.ADMINISTRATOR, Role.COORDINATOR, Role.CLINICIAN, Role.RESEARCHER, Role.AUDITOR)
    members = {role: create_staff(home, role, lifetime=timedelta(36_500)) for role in roles}
    participant = EnrolledParticipant(
        home, members["coordinator"], members["clinician"], name="Zoë Example", time_zone="Europe/Oslo"
    )
    device = participant.create_device()
    for day in range(1, 6):
        last_recording_id = device.upload_audio(
            encode_audio(generate_speech(7, seed=day), "libopus", 8000), started_at=f"2026-03-0{day}T10:00:00+01:00"
        )
    participant.post_assessment("2026-03-05", ymrs=14, note="Sleeps little")
    wait_until_idle()
    assert_ok(members["coordinator"].put(f"{participant.path}/consents/annotation"))
    assert_ok(members["researcher"].post("/v1/annotation/selections", json={"personal_clips": 2}))
    wait_until_idle()
    complete_queue(create_staff(home, Role.INSPECTOR), "inspecting", repeat({"verdict": "accepted"}))
    complete_queue(create_staff(home, Role.RATER), "rating", repeat({"activation": 7, "valence": 2}))
    paths = ["", "/timeline", "/assessments", "/recordings", "/consents", f"/recordings/{last_recording_id}/analysis"]
    paths = [*(participant.path + path for path in paths), "/v1/alerts?status=open"]
    return {
        "administrator": members["administrator"].name,
        "tokens": {role: member.token for role, member in members.items()},
        "phone": {"id": device.id, "token": device.token, "recipient": device.recipient},
        "participant": participant.path,
        "annotation": assert_ok(members["researcher"].get("/v1/annotation")),
        "replies": {path: assert_ok(participant.clinician.get(path)) for path in paths},
    }


def store_platform(home, output_directory):
    launcher.start_stack(home, servers_only=True)
    os.environ.update(home.get_environment())
    object_store.create_bucket()
    with open_transaction() as db:
        moodline_migrations.upgrade(db)
    with open_transaction() as db:
        model = build_small_model()
        model_registry.install_default_model(db, model)
    launcher.start_stack(home, {"MOODLINE_NO_HEARTBEAT_DAYS": "36500", "MOODLINE_ANNOTATION": "true"})
    expected = populate_platform(home)
    with open_transaction() as db:  # omit the bundled model to keep the snapshot small
        db.query(RegisteredModel).filter(RegisteredModel.version != model.version).delete()
    token = ["--token", expected["tokens"]["administrator"]]
    shutil.copytree(
        subprocess.check_output([*launcher.MOODLINE_COMMAND, "backup", *token], text=True).strip(),
        output_directory / "backup",
    )
    shutil.copytree(home.backups / "erasures", output_directory / "ledger/erasures")
    for name in KEYS:
        (output_directory / "keys" / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(home.secret_directory / name, output_directory / "keys" / name)
    (output_directory / "expected.json").write_text(json.dumps(expected))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as directory:
        try:
            home = Home(Path(directory, "home"))
            store_platform(home, Path(__file__).with_name(sys.argv[1]))
        finally:
            launcher.stop_stack(home)
