import re
from datetime import timedelta
from uuid import uuid4

import pytest
from fastapi.routing import iter_route_contexts

from moodline.db.engine import open_transaction
from moodline.db.models import EmergencyAccess, get_utc_now
from moodline.domain.roles import Role
from moodline.errors import MoodlineError
from moodline_ingest.app import create_app as create_ingest_app
from moodline_records.app import create_app
from moodline_records.auth.policy import PUBLIC_PATHS, collect_access_policies
from moodline_records.auth.principal import CARE_TEAM_ROLES
from tests.support.factories import EnrolledParticipant, assert_ok, create_client, create_staff, parse_error

ACCESS_POLICIES = collect_access_policies(create_app())


@pytest.fixture(scope="module")
def unassigned_staff_by_role(home):
    return {role: create_staff(home, role) for role in Role}


@pytest.fixture(scope="module")
def other_participant(home, coordinator):
    return EnrolledParticipant(home, coordinator, create_staff(home, Role.CLINICIAN))


@pytest.mark.parametrize(("method", "template"), ACCESS_POLICIES)
def test_every_route_rejects_unauthorized_callers(
    home, auditor, unassigned_staff_by_role, other_participant, method, template
):
    path = re.sub(r"\{\w+\}", str(uuid4()), template.replace("{participant_id}", other_participant.id))
    policy = ACCESS_POLICIES[method, template]
    assert parse_error(create_client(home.get_url("records")).request(method, path)) == (401, "unauthenticated", False)
    for role, unassigned_staff in unassigned_staff_by_role.items():
        if role not in policy.roles:
            expected = (403, "forbidden", False)
        elif role in CARE_TEAM_ROLES and "{participant_id}" in template:
            expected = (404, "not_found", False)
        else:
            continue
        response = unassigned_staff.request(method, path)
        assert parse_error(response) == expected
        assert expected[0] == 403 or "participant" in response.text
        latest_event_query = {"account_id": unassigned_staff.id, "order": "descending", "limit": 1}
        (event,) = assert_ok(auditor.get("/v1/audit", params=latest_event_query))["items"]
        assert (event["action"], event["outcome"]) == (policy.action, expected[1])


def test_public_paths_match_allowlist():
    assert {*PUBLIC_PATHS} == {
        "/healthz",
        "/readyz",
        "/openapi.json",
        "/static/{name}",
        "/fhir/metadata",
        "/enter/{token}",
        "/sign-in",
        "/invitations/{token}",
        "/oidc/start",
        "/oidc/callback",
    }


def test_ingest_routes_except_enrolment_require_device_token(home, clinician):
    routes = [
        (method, route.path)
        for route in iter_route_contexts(create_ingest_app().routes)
        for method in route.methods
        if route.path not in PUBLIC_PATHS
    ]
    for caller in (create_client(home.get_url("ingest")), create_client(home.get_url("ingest"), clinician.token)):
        unauthenticated_routes = [
            (method, path)
            for method, path in routes
            if caller.request(method, path.format(id=uuid4())).status_code != 401
        ]
        assert unauthenticated_routes == [("POST", "/v1/enrol"), ("OPTIONS", "/v1/uploads")]


def test_read_routes_allow_only_expected_roles():
    def get_reader_roles(path_fragment):
        return {
            role
            for (method, path), policy in ACCESS_POLICIES.items()
            if method == "GET" and path_fragment in path
            for role in policy.roles
        }

    assert get_reader_roles("/timeline") == get_reader_roles("/analysis") == {Role.CLINICIAN}
    assert get_reader_roles("/v1/alerts") == {Role.CLINICIAN, Role.ON_CALL}
    assert get_reader_roles("/assessments") == {Role.CLINICIAN, Role.ASSESSOR}
    assert not get_reader_roles("/v1/participants") & {Role.ADMINISTRATOR, Role.AUDITOR, Role.RESEARCHER}


def test_assessment_by_assessor_is_marked_blind(home, participant):
    assessor = create_staff(home, Role.ASSESSOR)
    assert_ok(participant.coordinator.put(f"{participant.path}/care-team/{assessor.name}"))
    assert assert_ok(assessor.post(f"{participant.path}/assessments", json={"date": "2026-01-05", "hamd": 3}))["blind"]
    assert not participant.post_assessment("2026-01-12")["blind"]


def test_account_cannot_change_own_roles_and_token_loses_revoked_roles(administrator, clinician):
    assert (
        parse_error(administrator.put(f"/v1/accounts/{administrator.id}/roles", json={"roles": ["clinician"]}))[0]
        == 403
    )
    assert_ok(administrator.put(f"/v1/accounts/{clinician.id}/roles", json={"roles": ["auditor"]}))
    assert [clinician.get(path).status_code for path in ("/v1/participants", "/v1/audit")] == [403, 403]


def test_emergency_access_requires_reason_is_audited_and_expires(home, auditor, participant):
    unassigned_staff = create_staff(home, Role.CLINICIAN)
    body = {"participant_code": assert_ok(participant.clinician.get(participant.path))["code"]}
    assert parse_error(unassigned_staff.post("/v1/emergency-accesses", json=body | {"reason": " "}))[0] == 422
    emergency_access = assert_ok(
        unassigned_staff.post("/v1/emergency-accesses", json=body | {"reason": "Brought in overnight"})
    )
    assert_ok(unassigned_staff.get(f"{participant.path}/timeline"))
    assert (
        assert_ok(auditor.get("/v1/audit", params={"account_id": unassigned_staff.id}))["items"][-1]["outcome"]
        == "emergency"
    )
    assert emergency_access in assert_ok(auditor.get("/v1/emergency-accesses"))["items"]
    assert assert_ok(auditor.post(f"/v1/emergency-accesses/{emergency_access['id']}/review"))["reviewed_at"]
    with open_transaction() as db:
        db.get(EmergencyAccess, emergency_access["id"]).expires_at = get_utc_now()
    assert unassigned_staff.get(participant.path).status_code == 404


def test_route_without_access_policy_raises_error():
    app = create_app()
    app.get("/v1/forgotten")(lambda: "anything")
    with pytest.raises(MoodlineError, match="/v1/forgotten"):
        collect_access_policies(app)


def test_clinician_access_requires_care_team_membership(home, participant):
    colleague = create_staff(home, Role.CLINICIAN)
    membership_path = f"{participant.path}/care-team/{colleague.name}"
    assert assert_ok(colleague.get("/v1/participants"))["items"] == []
    assert_ok(participant.coordinator.put(membership_path))
    assert [item["id"] for item in assert_ok(colleague.get("/v1/participants"))["items"]] == [participant.id]
    assert_ok(participant.coordinator.delete(membership_path))
    assert colleague.get(participant.path).status_code == 404


def test_account_cannot_add_itself_to_care_team(home, participant):
    dual_role_staff = create_staff(home, Role.COORDINATOR, Role.CLINICIAN)
    assert parse_error(dual_role_staff.put(f"{participant.path}/care-team/{dual_role_staff.name}"))[0] == 403
    assert dual_role_staff.get(participant.path).status_code == 200
    assert dual_role_staff.get(f"{participant.path}/timeline").status_code == 404


def test_resources_of_other_participant_return_404(home, participant, other_participant):
    device = other_participant.create_device()
    recording = device.upload_audio(b"a call")
    assessment = other_participant.post_assessment("2026-01-05")["id"]
    for path in (f"recordings/{recording}", f"recordings/{recording}/analysis", f"assessments/{assessment}"):
        assert participant.clinician.get(f"{participant.path}/{path}").status_code == 404
    assert participant.coordinator.delete(f"{participant.path}/devices/{device.id}").status_code == 404


def test_expired_disabled_and_device_tokens_return_401(home, administrator, clinician, device):
    assert create_staff(home, Role.CLINICIAN, lifetime=timedelta()).get("/v1/me").status_code == 401
    assert create_client(home.get_url("records"), device.token).get("/v1/me").status_code == 401
    assert assert_ok(clinician.get("/v1/me"))["roles"] == ["clinician"]
    assert_ok(administrator.post(f"/v1/accounts/{clinician.id}/disable"))
    assert clinician.get("/v1/me").status_code == 401


def test_reads_and_writes_are_audited_with_ids(auditor, participant, device):
    recording = device.upload_audio(b"a call")
    assessment = participant.post_assessment("2026-01-05")["id"]
    participant.get_resource("timeline")
    assert_ok(participant.clinician.get("/v1/participants"))
    events = assert_ok(auditor.get("/v1/audit", params={"participant_id": participant.id}))["items"]
    assert {
        ("participant_create", participant.coordinator.id, None),
        ("recording_upload", device.id, recording),
        ("assessment_create", participant.clinician.id, assessment),
        ("timeline_read", participant.clinician.id, None),
        ("participant_list", participant.clinician.id, None),
    } <= {(event["action"], event["account_id"] or event["device_id"], event["object_id"]) for event in events}
