import pytest

from moodline.domain.roles import Role
from tests.support.factories import assert_ok, create_staff, parse_error, stop_temporarily, wait_until
from tests.support.rating_requests import (
    build_hamd_items,
    correct_assessment,
    format_day,
    handle_alert,
    import_ratings,
    rate_suicide_item,
    reload_alert,
    retract_assessment,
)

pytestmark = pytest.mark.usefixtures("isolated_paging")


def list_events(alert):
    return [(event["type"], event["author"]) for event in alert["events"]]


def test_high_totals_raise_alerts_that_report_missing_suicide_item(participant):
    for days_ago, totals in enumerate([(20, 1), (1, 20), (15, 15), (9, 9)]):
        assessment = participant.post_assessment(format_day(days_ago), *totals)
    alerts = participant.list_alerts()
    assert sorted(alert["kind"] for alert in alerts) == ["high_hamd", "high_ymrs", "mixed_state"]
    assert all("suicide item was not recorded" in alert["summary"] for alert in alerts)
    assert assessment["suicide_item"] == "not recorded"


def test_increasing_acknowledged_suicide_item_raises_new_alert_and_keeps_original(participant):
    assessment = rate_suicide_item(participant, 3)
    (first,) = participant.list_alerts()
    handle_alert(participant.clinician, first)
    correct_assessment(participant, assessment, **build_hamd_items(4))
    (second,) = participant.list_alerts()
    assert (second["urgent"], second["evidence"]["suicide_item"]) == (True, 4)
    handled = reload_alert(participant.clinician, first)
    assert (handled["status"], handled["summary"], handled["evidence"]) == (
        "acknowledged",
        first["summary"],
        first["evidence"],
    )
    assert list_events(handled) == [
        (event_type, participant.clinician.name) for event_type in ("raised", "acknowledged", "rating_changed")
    ]


def test_entering_a_retracted_suicide_item_again_raises_a_new_alert(participant):
    assessment = rate_suicide_item(participant, 3)
    handle_alert(participant.clinician, *participant.list_alerts(), "dismiss")
    retract_assessment(participant, assessment)
    rate_suicide_item(participant, 3)
    assert [alert["urgent"] for alert in participant.list_alerts()] == [True]


def test_increasing_dismissed_total_raises_new_alert(participant):
    assessment = participant.post_assessment(format_day(0), hamd=13)
    handle_alert(participant.clinician, *participant.list_alerts(), "dismiss")
    correct_assessment(participant, assessment, hamd=31)
    assert [alert["evidence"]["hamd"] for alert in participant.list_alerts()] == [31]


def test_restoring_a_value_that_was_dismissed_as_an_error_raises_a_new_alert(participant):
    assessment = correct_assessment(participant, rate_suicide_item(participant, 3), **build_hamd_items(0))
    handle_alert(participant.clinician, *participant.list_alerts(), "dismiss")
    correct_assessment(participant, assessment, **build_hamd_items(3))
    assert [alert["urgent"] for alert in participant.list_alerts()] == [True]


@pytest.mark.local
@pytest.mark.parametrize("days_ago", [10, 400])
def test_a_backdated_suicide_item_is_open_and_paged(participant, webhook, days_ago):
    participant.post_assessment(format_day(0), hamd=None)
    rate_suicide_item(participant, 3, days_ago)
    assert [(alert["urgent"], alert["date"]) for alert in participant.list_alerts()] == [(True, format_day(days_ago))]
    wait_until(lambda: participant.list_notifications(webhook), 10)


def test_an_urgent_alert_stays_open_and_shows_each_change(participant):
    assessment = rate_suicide_item(participant, 3)
    (raised,) = participant.list_alerts()
    correct_assessment(participant, assessment, **build_hamd_items(2))
    (alert,) = participant.list_alerts()
    assert (alert["id"], alert["urgent"], alert["summary"]) == (raised["id"], True, raised["summary"])
    assert alert["change"] == "Corrected since: the suicide item from 3 to 2."
    retract_assessment(participant, assessment)
    assert [alert["change"] for alert in participant.list_alerts()] == ["The assessment has since been retracted."]


@pytest.mark.local
def test_a_version_that_was_corrected_before_the_worker_ran_still_alerts(home, participant):
    with stop_temporarily(home, "mood"):
        correct_assessment(participant, rate_suicide_item(participant, 4), **build_hamd_items(0))
    assert [alert["evidence"]["suicide_item"] for alert in participant.list_alerts()] == [4]


def test_correcting_only_the_date_raises_no_new_alert(participant):
    assessment = participant.post_assessment(format_day(0), ymrs=20, **build_hamd_items(3))
    for alert in participant.list_alerts():
        handle_alert(participant.clinician, alert)
    correct_assessment(participant, assessment, date=format_day(2))
    assert participant.list_alerts() == []


def test_a_correction_clears_an_alert_that_is_not_urgent(participant):
    correct_assessment(participant, participant.post_assessment(format_day(0), ymrs=20), ymrs=2)
    assert participant.list_alerts() == []
    (alert,) = participant.list_alerts(status="cleared")
    assert [event_type for event_type, _ in list_events(alert)] == ["raised", "rating_changed", "cleared"]


def test_dismissal_requires_note_and_ownership_and_rejects_repeat(home, participant):
    rate_suicide_item(participant, 1)
    path = f"/v1/alerts/{participant.list_alerts()[0]['id']}/dismiss"
    assert parse_error(participant.clinician.post(path, json={"note": " "}))[0] == 422
    assert create_staff(home, Role.CLINICIAN).post(path, json={"note": "Not mine"}).status_code == 404
    dismissed = assert_ok(participant.clinician.post(path, json={"note": "Discussed"}))
    assert (dismissed["note"], dismissed["handled_by_name"]) == ("Discussed", participant.clinician.name)
    assert parse_error(participant.clinician.post(path, json={"note": "Again"}))[0] == 409


@pytest.mark.parametrize("column", ["hamd_3", "HAM-D suicide", "Suicide item"])
def test_import_with_only_total_and_suicide_item_is_stored_and_raises_alert(participant, column):
    import_ratings(participant, f"hamd,{column}", (0, "8,3"))
    (stored,) = participant.get_resource("assessments")["items"]
    assert (stored["hamd"], stored["hamd_items"], stored["suicide_item"]) == (8, None, 3)
    assert [(alert["kind"], alert["urgent"]) for alert in participant.list_alerts()] == [("suicide_item", True)]
    assert correct_assessment(participant, stored, hamd=9)["suicide_item"] == 3


def test_suicide_item_inconsistent_with_total_or_items_is_rejected(participant):
    for values in ({"hamd": 2}, build_hamd_items(1)):
        body = {"date": format_day(0), "suicide_item": 3, **values}
        assert "suicide item" in participant.clinician.post(f"{participant.path}/assessments", json=body).text
    assert participant.get_resource("assessments")["items"] == []


@pytest.mark.local
def test_historical_import_sends_no_notification_and_keeps_recent_urgent_alerts_open(participant, webhook):
    import_ratings(participant, "hamd,hamd_3", (200, "4,4"), (90, "4,3"), (60, "25,0"), (30, "26,0"))
    assert sorted(alert["date"] for alert in participant.list_alerts()) == [format_day(90), format_day(30)]
    assert sorted(alert["date"] for alert in participant.list_alerts(status="past")) == [
        format_day(200),
        format_day(60),
    ]
    assert participant.list_notifications(webhook) == []
    import_ratings(participant, "hamd,hamd_3", (1, "27,0"))
    assert sorted(alert["date"] for alert in participant.list_alerts()) == [format_day(90), format_day(1)]
    assert len(wait_until(lambda: participant.list_notifications(webhook))) == 1
