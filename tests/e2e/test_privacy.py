import os
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np
import psutil
import pytest

from moodline.analysis import open_recording
from moodline.audio.prepare import prepare_call
from moodline.features.sets import LOG_MEL, WHISPER_MEL
from moodline.infra.jobs.broker import get_redis
from moodline_cli.local_stack import processes
from moodline_cli.local_stack.programs import ensure_installed
from moodline_cli.services import SERVICES
from tests.support.audio_fixtures import generate_wav
from tests.support.factories import EnrolledParticipant, create_client, wait_until_idle

NAME = "Marker-Name-4f1c9e"
RECORD = "Marker-Record-77ab20"
NOTE = "Marker-Note-d03e55"


def extract_markers(content):
    """Return a 48-byte marker from each intermediate representation of the recording."""
    call = prepare_call(open_recording(content))[1]
    audio = next(call.get_segment_audio())
    start = int(call.segments[0, 0]) * 80
    representations = [
        np.frombuffer(content, np.uint8)[2 * start :],
        call.samples[start:],
        audio,
        WHISPER_MEL(audio),
        LOG_MEL(audio),
    ]
    return [representation.tobytes()[4000:4048] for representation in representations]


def list_recent_temporary_files(since):
    for directory, subdirectories, names in os.walk(tempfile.gettempdir()):
        subdirectories[:] = [name for name in subdirectories if Path(directory, name).lstat().st_mtime >= since]
        paths = (Path(directory, name) for name in names)
        yield from (path for path in paths if path.is_file() and path.stat().st_mtime >= since)


@pytest.mark.local
def test_plaintext_audio_and_identifiers_are_not_persisted(home, coordinator, clinician):
    since = time.time() - 1
    content = generate_wav(seed=4242)
    markers = [*extract_markers(content), *(text.encode() for text in (NAME, RECORD, NOTE))]
    with get_redis().monitor() as monitor:
        participant = EnrolledParticipant(home, coordinator, clinician, name=NAME, record_number=RECORD)
        participant.post_assessment("2026-03-02", note=NOTE)
        device = participant.create_device()
        rejected_responses = [
            device.put_recording(content),  # unencrypted upload
            coordinator.post("/v1/participants", json={"name": NAME, "time_zone": RECORD}),
            clinician.post(f"{participant.path}/assessments", json={"date": NOTE, "note": NOTE}),
        ]
        assert [response.status_code for response in rejected_responses] == [422] * 3
        assert participant.wait_until_finished(device.upload_audio(content))["state"] == "scored"
        wait_until_idle()
        get_redis().echo("the end")
        commands = []
        command = monitor.next_command()["command"]
        while "the end" not in command:
            commands.append(command)
            command = monitor.next_command()["command"]
    get_redis().save()

    files = [path for path in home.path.rglob("*") if path.is_file()]
    assert {"minio", "redis", "logs", "postgres"} <= {path.relative_to(home.path).parts[0] for path in files}
    assert any("LPUSH" in command for command in commands)
    contents_by_source = {
        "Redis commands": "\n".join(commands).encode(),
        "replies": b"".join(response.content for response in rejected_responses),
    }
    contents_by_source["metrics"] = b"".join(
        create_client(home.get_url(f"{name}-monitor")).get("/metrics").content for name in SERVICES
    )
    contents_by_source["dump"] = subprocess.check_output(
        [ensure_installed() / "pg_dump", home.get_environment()["MOODLINE_DATABASE_URL"]]
    )
    leaks = []
    saw_ciphertext = False
    for source in {*contents_by_source, *files, *list_recent_temporary_files(since)}:
        try:
            source_bytes = contents_by_source.get(source) or source.read_bytes()
        except OSError:  # deleted after it was listed
            continue
        leaks += [
            (source, marker) for marker in markers if marker in source_bytes and "test_privacy" not in str(source)
        ]
        saw_ciphertext |= b"age-encryption.org/v1" in source_bytes and "minio" in str(source)
    assert leaks == []
    assert saw_ciphertext, "the search must reach the object store"
    assert b"Test One" in contents_by_source["dump"], "the search must find the device model, which is plaintext"


@pytest.mark.local
def test_ingest_records_and_mood_have_no_audio_key_and_do_not_load_torch(home):
    for name in ("ingest", "records", "mood"):
        process = psutil.Process(processes.find_running_process(home, name).pid)
        assert "MOODLINE_AUDIO_KEY_FILE" not in process.environ()
        assert not any("libtorch" in mapped.path for mapped in process.memory_maps())
