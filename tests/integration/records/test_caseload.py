from datetime import timedelta

from moodline.db.models import get_utc_now
from tests.support.audio_fixtures import generate_wav
from tests.support.factories import EnrolledParticipant, assert_ok, wait_until_idle


def test_caseload_is_sorted_by_priority_and_distinguishes_no_data_from_no_alert(home, coordinator, clinician):
    names = ("steady", "followed", "unscored", "quiet", "no phone", "high", "urgent")
    participants = {
        name: EnrolledParticipant(home, coordinator, clinician, name=f"Zoë {name}", time_zone="Asia/Tokyo")
        for name in names
    }
    for name, days in {
        "steady": (5, 4, 3, 2, 1),
        "followed": (5, 4, 3, 2, 1),
        "unscored": (1,),
        "quiet": (40,),
    }.items():
        device = participants[name].create_device()
        for day in days:
            device.upload_audio(generate_wav(7, seed=day), started_at=(get_utc_now() - timedelta(day)).isoformat())
    today = f"{get_utc_now():%F}"
    participants["high"].post_assessment(today, ymrs=20)
    participants["followed"].post_assessment(f"{get_utc_now() - timedelta(20):%F}", hamd=14)
    participants["urgent"].post_assessment(today, hamd=None, hamd_items=[0, 0, 3, *[0] * 14])
    assert_ok(clinician.post(f"/v1/alerts/{participants['followed'].list_alerts()[0]['id']}/acknowledge"))
    wait_until_idle()

    def get_cases(**params):
        return {
            case["participant"]["name"][4:]: case
            for case in assert_ok(clinician.get("/v1/caseload", params=params))["items"]
        }

    standings = [(name, case["standing"]) for name, case in get_cases().items()]
    assert standings[:2] == [("urgent", "urgent"), ("high", "alert")]
    assert set(standings[2:5]) == {(name, "no_data") for name in ("unscored", "quiet", "no phone")}
    assert standings[5:] == [("followed", "followed"), ("steady", "no_alert")]
    assert (get_cases()["quiet"]["reasons"], list(get_cases(show="quiet"))) == (["No call for 40 days."], ["quiet"])
    assert get_cases()["high"]["last_assessment"] == {"date": today, "hamd": 2, "ymrs": 20}
    assert len(get_cases()["steady"]["trend"]) == 2 and get_cases()["steady"]["last_call_at"].endswith("+09:00")
    assert list(get_cases(search="zoe STEAD")) == ["steady"] == list(get_cases(after=6))
    assert_ok(clinician.post(f"/v1/alerts/{participants['urgent'].list_alerts()[0]['id']}/acknowledge"))

    inactive_page_html = clinician.get(f"/participants/{participants['quiet'].id}").text
    assert (
        "No data." in inactive_page_html
        and "No call heard for 40 days" in inactive_page_html
        and "Asia/Tokyo" in inactive_page_html
    )
