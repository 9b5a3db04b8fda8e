import json
import random
from datetime import timedelta

import pytest
from sqlalchemy import func, select, update

from moodline.db.engine import open_transaction
from moodline.db.models import Alert, Job, Recording, RecordingState, Task, get_utc_now
from moodline.domain.roles import Role
from tests.support.audio_fixtures import generate_wav
from tests.support.factories import assert_ok, create_staff, parse_error, wait_until, wait_until_idle

STATES = ["euthymic"] * 6 + ["manic"] * 4


@pytest.mark.local
def test_timeline_matches_replay_and_speech_alerts_are_hidden_until_enabled(
    home, participant, device, webhook, moodline, tmp_path
):
    researcher = create_staff(home, Role.RESEARCHER)
    rows = []
    for index, state in enumerate(STATES):
        (tmp_path / f"{index}.wav").write_bytes(generate_wav(8, state=state, seed=index))
        rating = ("2", "1") if index == 3 else ("", "")
        rows.append(
            [
                "P",
                (get_utc_now() - timedelta(days=11 - index)).isoformat(),
                "assessment",
                "phone",
                f"{index}.wav",
                *rating,
            ]
        )
    table = ["participant,recorded_at,kind,device,file,hamd,ymrs", *map(",".join, rows)]
    (tmp_path / "cohort.csv").write_text("\n".join(table))
    replayed = [json.loads(line) for line in moodline("mood", "replay", "cohort.csv", "--json").stdout.splitlines()]
    (first_alert_line,) = [line for line in replayed if line["alert"]]

    for row in random.Random(0).sample(rows, len(rows)):
        device.upload_audio((tmp_path / row[4]).read_bytes(), kind="assessment", started_at=row[1])
        wait_until_idle()
    participant.post_assessment(rows[3][1][:10])
    keys = ("score", "reason", "baseline", "moved")
    assert [[entry[key] for key in keys] for entry in participant.get_timeline()] == [
        [line[key] for key in keys] for line in replayed
    ]
    assert participant.list_alerts() == participant.list_notifications(webhook) == []

    assert parse_error(researcher.put("/v1/speech-alerts", json={"shown": True}))[1] == "not_reviewed"
    try:
        assert_ok(
            researcher.put("/v1/speech-alerts", json=assert_ok(researcher.get("/v1/speech-alerts")) | {"shown": True})
        )
        (alert,) = participant.list_alerts()
        assert (alert["kind"], alert["direction"]) == ("speech", first_alert_line["alert"]) == ("speech", "manic")
        assert len(wait_until(lambda: participant.list_notifications(webhook))) == 1

        other_participant = type(participant)(home, participant.coordinator, participant.clinician)
        other_device = other_participant.create_device()
        other_participant.post_assessment(rows[3][1][:10])
        for row in rows:
            other_device.upload_audio((tmp_path / row[4]).read_bytes(), kind="assessment", started_at=row[1])
            wait_until_idle()
        # Alert evidence is immutable, so it matches the replay only for in-order uploads.
        (alert,) = other_participant.list_alerts()
        assert (alert["direction"], alert["evidence"]["calls"][-1]["score"]) == ("manic", first_alert_line["score"])
        assert len(wait_until(lambda: other_participant.list_notifications(webhook))) == 1
    finally:
        assert_ok(researcher.put("/v1/speech-alerts", json={"shown": False}))


def test_withheld_alert_is_raised_by_the_recheck_when_an_earlier_call_stays_pending(participant, device):
    def upload_call(index):
        started_at = (get_utc_now() - timedelta(days=11 - index)).isoformat()
        audio = generate_wav(8, state=STATES[index], seed=index)
        return device.upload_audio(audio, kind="assessment", started_at=started_at)

    def count_rows(model, **columns):
        with open_transaction() as db:
            return db.scalar(select(func.count()).select_from(model).filter_by(**columns))

    participant.post_assessment((get_utc_now() - timedelta(days=8)).date().isoformat())
    for index in range(6):
        upload_call(index)
    pending_id = device.upload_audio(b"not audio", started_at=(get_utc_now() - timedelta(days=12)).isoformat())
    wait_until_idle()
    with open_transaction() as db:
        db.execute(update(Recording).filter_by(id=pending_id).values(state=RecordingState.MEASURED))
    for index in range(6, len(STATES)):
        participant.wait_until_finished(upload_call(index))

    assert count_rows(Alert, participant_id=participant.id, kind="speech") == 0
    assert count_rows(Job, participant_id=participant.id, task=Task.SCORE_MOOD) >= 1

    with open_transaction() as db:
        db.execute(update(Recording).filter_by(id=pending_id).values(received_at=get_utc_now() - timedelta(hours=1)))
        db.execute(update(Job).filter_by(participant_id=participant.id).values(due_at=func.now()))
    wait_until_idle()

    assert count_rows(Alert, participant_id=participant.id, kind="speech") == 1
