from uuid import uuid4

import pytest

from tests.support.factories import EnrolledParticipant, assert_ok, parse_error


def test_participant_fields_are_stored_and_patched_independently(home, coordinator, clinician):
    participant = EnrolledParticipant(home, coordinator, clinician, name="Ünï <b>çode</b>", record_number="007")
    updated = assert_ok(coordinator.patch(participant.path, json={"time_zone": "Asia/Tokyo", "record_number": None}))
    assert (updated["name"], updated["record_number"], updated["time_zone"]) == ("Ünï <b>çode</b>", None, "Asia/Tokyo")
    assert assert_ok(clinician.get("/v1/participants", params={"code": updated["code"]}))["items"] == [updated]
    assert parse_error(coordinator.post("/v1/participants", json={"code": updated["code"]})) == (409, "conflict", False)


@pytest.mark.parametrize(
    "invalid_fields",
    [{"code": ""}, {"code": "a\0b"}, {"time_zone": "../etc"}, {"care_team": ["nobody"]}, {"nmae": "x"}],
)
def test_invalid_fields_return_422_and_create_no_participant(coordinator, invalid_fields):
    code = uuid4().hex
    assert parse_error(coordinator.post("/v1/participants", json={"code": code} | invalid_fields)) == (
        422,
        "invalid",
        False,
    )
    assert assert_ok(coordinator.get("/v1/participants", params={"code": code}))["items"] == []


def test_consent_history_is_preserved(participant):
    consent_path = f"{participant.path}/consents/research"
    assert assert_ok(participant.coordinator.put(consent_path)) == assert_ok(participant.coordinator.put(consent_path))
    assert_ok(participant.coordinator.delete(consent_path))
    assert_ok(participant.coordinator.put(consent_path))
    periods = [item for item in participant.get_resource("consents")["items"] if item["scope"] == "research"]
    assert [period["withdrawn_at"] is None for period in periods] == [False, True]


@pytest.mark.parametrize("order", ["ascending", "descending"])
def test_pagination_returns_each_item_once(participant, device, order):
    uploaded_ids = sorted(device.upload_audio(b"a call") for _ in range(5))  # all with one start time
    listed_ids = []
    after = {}
    for _ in range(3):
        page = participant.get_resource("recordings", limit=2, order=order, **after)
        listed_ids = listed_ids + [item["id"] for item in page["items"]]
        after = {"after": page["next"]}
    assert (listed_ids, page["next"]) == (uploaded_ids if order == "ascending" else uploaded_ids[::-1], None)


def test_error_responses_share_one_schema(coordinator):
    json_headers = {"Content-Type": "application/json"}
    assert parse_error(coordinator.get("/v1/nothing")) == (404, "not_found", False)
    assert parse_error(coordinator.put("/v1/participants")) == (405, "method_not_allowed", False)
    assert parse_error(coordinator.get("/v1/participants/7")) == (404, "not_found", False)
    assert parse_error(coordinator.get("/v1/participants", params={"after": "x"})) == (422, "invalid", False)
    assert parse_error(coordinator.post("/v1/participants", content="{", headers=json_headers)) == (
        422,
        "invalid",
        False,
    )
    assert parse_error(coordinator.post("/v1/participants", json={"code": "x" * 70_000})) == (413, "too_large", False)


def test_openapi_documents_security_and_error_responses(coordinator):
    operation = assert_ok(coordinator.get("/openapi.json"))["paths"]["/v1/participants/{participant_id}/timeline"][
        "get"
    ]
    assert operation["security"]
    assert operation["responses"]["4XX"]["content"]["application/json"]["schema"]["$ref"].endswith("ErrorReply")
