import json

import pytest
from sqlalchemy import text

from moodline.db.engine import open_transaction
from moodline.domain.audit_chain import verify_chain
from tests.support.factories import assert_ok


@pytest.mark.parametrize(
    ("tampering", "expected_message"),
    [
        ("UPDATE audit_events SET account_id = gen_random_uuid() WHERE id = 3", "Event 3 was changed"),
        ("UPDATE audit_events SET at = at + interval '1 microsecond' WHERE id = 3", "Event 3 was changed"),
        ("DELETE FROM audit_events WHERE id = 3", "Event 3 was removed"),
        ("DELETE FROM audit_events WHERE id = 1", "Event 1 was removed"),
        (
            "UPDATE audit_events SET id = -id WHERE id IN (2, 3); UPDATE audit_events SET id = 5 + id WHERE id < 0",
            "Event 2 was changed, moved",
        ),
        ("DELETE FROM audit_events WHERE id > 3", "ends at event 3"),
    ],
)
def test_verify_chain_detects_tampering_by_database_owner(participant, tampering, expected_message):
    participant.get_resource("timeline")
    with open_transaction() as db:
        before = verify_chain(db)
        assert before.intact
        db.execute(text(tampering))
        after = verify_chain(db, before.checkpoint)
        db.rollback()
    assert not after.intact and expected_message in after.message


def test_audit_verify_saves_and_checks_checkpoint(auditor, moodline, tmp_path):
    assert_ok(auditor.get("/v1/me"))
    command = ("audit", "verify", "--checkpoint", "checkpoint.json")
    assert "events are intact" in moodline(*command, MOODLINE_TOKEN=auditor.token).stdout
    checkpoint = json.loads((tmp_path / "checkpoint.json").read_text())
    (tmp_path / "checkpoint.json").write_text(json.dumps(checkpoint | {"id": 10**9}))
    assert "once reached" in moodline(*command, status=1, MOODLINE_TOKEN=auditor.token).stderr


@pytest.mark.local  # a proxy may reuse the connection closed by the first 500 and return 503
def test_audit_write_failure_blocks_reads_and_writes(participant):
    with open_transaction() as db:
        db.execute(text("REVOKE INSERT ON audit_events FROM moodline_records"))
    try:
        read_response = participant.clinician.get(participant.path, headers={"Connection": "close"})
        write_response = participant.clinician.post(
            f"{participant.path}/assessments", json={"date": "2026-01-05", "hamd": 1}, headers={"Connection": "close"}
        )
    finally:
        with open_transaction() as db:
            db.execute(text("GRANT INSERT ON audit_events TO moodline_records"))
    assert (read_response.status_code, write_response.status_code) == (500, 500)
    assert participant.id not in read_response.text
    assert participant.get_resource("assessments")["items"] == []
