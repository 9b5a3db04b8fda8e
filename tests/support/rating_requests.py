"""Enters ratings and handles alerts through the REST API."""

from datetime import timedelta

from moodline.db.models import get_utc_now
from tests.support.factories import assert_ok


def format_day(days_ago):
    return (get_utc_now() - timedelta(days=days_ago)).date().isoformat()


def build_hamd_items(suicide_item):
    return {"hamd": None, "hamd_items": [0, 0, suicide_item] + [0] * 14}


def rate_suicide_item(participant, score, days_ago=0):
    return participant.post_assessment(format_day(days_ago), **build_hamd_items(score))


def correct_assessment(participant, assessment, **changes):
    path = f"{participant.path}/assessments/{assessment['id']}"
    return assert_ok(participant.clinician.put(path, json={"version": assessment["version"], **changes}))


def retract_assessment(participant, assessment):
    assert_ok(participant.clinician.delete(f"{participant.path}/assessments/{assessment['id']}"))


def import_ratings(participant, header, *rows):
    code = assert_ok(participant.coordinator.get(participant.path))["code"]
    lines = [f"participant,date,{header}", *(f"{code},{format_day(days_ago)},{cells}" for days_ago, cells in rows)]
    return assert_ok(participant.clinician.post("/v1/assessment-imports", content="\n".join(lines)))


def handle_alert(member, alert, action="acknowledge"):
    return assert_ok(member.post(f"/v1/alerts/{alert['id']}/{action}", json={"note": "Discussed"}))


def reload_alert(member, alert):
    return assert_ok(member.get(f"/v1/alerts/{alert['id']}"))
