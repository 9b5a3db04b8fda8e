from datetime import timedelta

import numpy as np
import pytest
from sqlalchemy import update

from moodline.audio.encode import encode_audio
from moodline.db.engine import open_transaction
from moodline.db.models import Device, get_utc_now
from tests.support.factories import assert_ok, wait_until


def list_alert_kinds(participant):
    return [alert["kind"] for alert in participant.list_alerts()]


def test_no_heartbeat_and_no_calls_are_distinct_and_each_clears(participant, device):
    with open_transaction() as db:
        db.execute(update(Device).filter_by(id=device.id).values(enrolled_at=get_utc_now() - timedelta(days=9)))
    wait_until(lambda: list_alert_kinds(participant) == ["no_heartbeat"])
    assert_ok(device.http.post("/v1/heartbeat"))
    wait_until(lambda: list_alert_kinds(participant) == ["no_calls"])
    device.upload_audio(b"a call")
    wait_until(lambda: list_alert_kinds(participant) == [])


@pytest.mark.parametrize("replacement", ["revoke", "enrol"])
def test_repeated_bad_uploads_raise_one_alert_that_clears_when_the_device_is_replaced(participant, device, replacement):
    for index, content in enumerate([encode_audio(np.zeros(8000)), b"damaged"] * 2):
        device.upload_audio(content, started_at=(get_utc_now() - timedelta(hours=9 - index)).isoformat())
        assert len(participant.list_alerts()) == (index >= 2)
    assert "last 3 recordings could not be used (silent or undecodable)" in participant.list_alerts()[0]["summary"]
    if replacement == "revoke":
        assert_ok(participant.coordinator.delete(f"{participant.path}/devices/{device.id}"))
    else:
        participant.create_device()
    assert participant.list_alerts() == []
