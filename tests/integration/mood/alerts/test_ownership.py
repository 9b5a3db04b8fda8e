import pytest

from moodline.domain.roles import Role
from tests.support.factories import (
    EnrolledParticipant,
    assert_ok,
    create_staff,
    parse_error,
    wait_until,
    wait_until_idle,
)
from tests.support.rating_requests import build_hamd_items, format_day, handle_alert, rate_suicide_item

pytestmark = pytest.mark.usefixtures("isolated_paging")


def list_open_alerts(member):
    wait_until_idle()
    return assert_ok(member.get("/v1/alerts"))["items"]


def list_participants_without_clinician(coordinator):
    page = assert_ok(coordinator.get("/v1/participants", params={"without_clinician": True, "limit": 1000}))
    return [participant["id"] for participant in page["items"]]


@pytest.mark.local
@pytest.mark.parametrize("cause", ["disabled", "role_removed", "reset", "assessor_only", "never_signed_in"])
def test_on_call_receives_an_alert_whose_team_has_no_active_clinician(
    home, coordinator, administrator, auditor, on_call, mailpit, cause
):
    author = create_staff(home, Role.ASSESSOR if cause in ("assessor_only", "never_signed_in") else Role.CLINICIAN)
    participant = EnrolledParticipant(home, coordinator, author)
    if cause == "never_signed_in":
        assert_ok(
            administrator.post("/v1/accounts", json={"name": f"invited-{participant.id}", "roles": ["clinician"]})
        )
        assert_ok(coordinator.put(f"{participant.path}/care-team/invited-{participant.id}"))
    participant.post_assessment(format_day(0), **build_hamd_items(2))
    account_path = f"/v1/accounts/{author.id}"
    if cause in ("disabled", "role_removed", "reset"):
        assert list_open_alerts(on_call) == []
        assert participant.id not in list_participants_without_clinician(coordinator)
    if cause == "role_removed":
        assert_ok(administrator.put(f"{account_path}/roles", json={"roles": ["researcher"]}))
    elif cause in ("disabled", "reset"):
        assert_ok(administrator.post(f"{account_path}/{cause.removesuffix('d')}"))

    (alert,) = list_open_alerts(on_call)
    assert alert["participant_id"] == participant.id
    assert participant.id in list_participants_without_clinician(coordinator)
    wait_until(lambda: mailpit.find_messages(on_call, alert["id"]), 10)
    assert on_call.get(f"{participant.path}/timeline").status_code == 403
    assert handle_alert(on_call, alert)["handled_by_name"] == on_call.name
    events = assert_ok(auditor.get("/v1/audit", params={"account_id": on_call.id, "participant_id": participant.id}))[
        "items"
    ]
    outcomes = {(event["action"], event["outcome"]) for event in events if event["action"].startswith("alert")}
    assert outcomes == {("alert_read", "on_call"), ("alert_acknowledge", "on_call")}


def test_unowned_alert_falls_back_to_all_clinicians_without_on_call_account(home, coordinator, clinician):
    participant = EnrolledParticipant(home, coordinator, create_staff(home, Role.ASSESSOR))
    rate_suicide_item(participant, 1)
    assert [alert["participant_id"] for alert in list_open_alerts(clinician)] == [participant.id]
    assert assert_ok(clinician.get("/v1/caseload"))["backup_alert_count"] == 1
    assert clinician.get(participant.path).status_code == 404
    create_staff(home, Role.ON_CALL)
    assert list_open_alerts(clinician) == []


def test_removing_last_active_clinician_with_open_alert_returns_409(participant):
    rate_suicide_item(participant, 1)
    (alert,) = participant.list_alerts()
    membership = f"{participant.path}/care-team/{participant.clinician.name}"
    assert parse_error(participant.coordinator.delete(membership)) == (409, "conflict", False)
    handle_alert(participant.clinician, alert)
    assert_ok(participant.coordinator.delete(membership))
