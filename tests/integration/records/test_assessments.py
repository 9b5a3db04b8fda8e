import pytest

from tests.support.factories import assert_ok, parse_error, wait_until_idle

HAMD_ITEMS = [3, 2, 2, 1, 1, 2, 3, 1, 0, 2, 1, 1, 1, 0, 0, 3, 0]


def test_assessment_items_are_summed_and_labelled_by_both_rules(participant):
    assessment = participant.post_assessment("2026-01-20", hamd=None, ymrs=8, hamd_items=HAMD_ITEMS, note="Low")
    assert (assessment["hamd"], assessment["note"]) == (20, "Low")
    assert assessment["labels"] == {"2016": "excluded", "2018": "depressed"}


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ({"hamd": 53}, "outside 0 to 52"),
        ({"hamd": -9}, "outside 0 to 52"),
        ({"hamd": True}, "integer"),
        ({"hamd": 4, "hamd_items": HAMD_ITEMS}, "add up to 20"),
        ({"hamd_items": [None, *HAMD_ITEMS[1:]]}, "blank"),
        ({}, "HamD, YMRS or both"),
        ({"hamd": 1, "date": "2999-01-01"}, "future"),
    ],
)
def test_invalid_assessment_returns_422_with_cause(participant, body, cause):
    response = participant.clinician.post(f"{participant.path}/assessments", json={"date": "2026-01-20"} | body)
    assert parse_error(response) == (422, "invalid", False)
    assert cause in response.text


def test_same_day_scales_are_merged_and_repeated_post_is_idempotent(participant):
    assert participant.post_assessment("2026-01-20", 14, None)["labels"] == {"2016": None, "2018": None}
    merged = participant.post_assessment("2026-01-20", None, 0)
    assert (merged["hamd"], merged["ymrs"], merged["version"]) == (14, 0, 2)
    assert participant.post_assessment("2026-01-20", 14, 0) == merged
    conflict_response = participant.clinician.post(
        f"{participant.path}/assessments", json={"date": "2026-01-20", "ymrs": 3}
    )
    assert parse_error(conflict_response) == (409, "conflict", False)


def test_correction_keeps_previous_version_and_stale_version_returns_409(participant):
    path = f"{participant.path}/assessments/{participant.post_assessment('2026-01-20', 14, 3)['id']}"
    correction = {"date": "2026-01-21", "hamd": 4, "ymrs": 3, "version": 1}
    assert assert_ok(participant.clinician.put(path, json=correction))["version"] == 2
    assert parse_error(participant.clinician.put(path, json=correction)) == (409, "conflict", False)
    assert_ok(participant.clinician.delete(path))
    assert participant.get_resource("assessments")["items"] == []
    assert [version["hamd"] for version in assert_ok(participant.clinician.get(f"{path}/versions"))["items"]] == [14, 4]


def test_correction_preserves_omitted_fields(participant):
    assessment = participant.post_assessment("2026-01-20", None, 15, hamd_items=HAMD_ITEMS)
    path = f"{participant.path}/assessments/{assessment['id']}"
    corrected = assert_ok(participant.clinician.put(path, json={"version": 1, "ymrs": 5, "hamd": 20}))
    assert (corrected["hamd_items"], corrected["ymrs"], corrected["suicide_item"]) == (HAMD_ITEMS, 5, 2)
    assert "add up to 20" in participant.clinician.put(path, json={"version": 2, "hamd": 4}).text
    assert assert_ok(participant.clinician.put(path, json={"version": 2, "hamd_items": [0] * 17}))["hamd"] == 0
    assert assert_ok(participant.clinician.put(path, json={"version": 3, "hamd": None}))["hamd_items"] is None


def test_assessment_pairing_updates_on_upload_and_time_zone_change(participant, device):
    def get_paired_recording_id():
        wait_until_idle()
        return participant.get_resource("assessments")["items"][0]["recording_id"]

    participant.post_assessment("2026-03-03")
    device.upload_audio(b"a call", started_at="2026-03-03T12:00:00Z")
    assert get_paired_recording_id() is None
    evening_before = device.upload_audio(b"a call", kind="assessment", started_at="2026-03-02T22:00:00-05:00")
    assert get_paired_recording_id() == evening_before
    same_day = device.upload_audio(b"a call", kind="assessment", started_at="2026-03-03T20:00:00-05:00")
    assert get_paired_recording_id() == same_day
    assert_ok(participant.coordinator.patch(participant.path, json={"time_zone": "Europe/Berlin"}))
    assert get_paired_recording_id() == evening_before
