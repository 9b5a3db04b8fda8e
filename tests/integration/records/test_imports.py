import secrets

from tests.support.audio_fixtures import generate_wav
from tests.support.factories import EnrolledParticipant, assert_ok, create_staff, parse_error, wait_until_idle
from tests.support.visit_tables import CLEAN


def test_assessment_import_is_atomic_and_idempotent(home, coordinator, clinician, moodline, tmp_path):
    codes = {"P001": f"Ab{secrets.token_hex(4)}", "P002": secrets.token_hex(4), "007": f"00{secrets.randbits(40)}"}
    first, _, third = (EnrolledParticipant(home, coordinator, clinician, code=code) for code in codes.values())
    table = CLEAN.replace("007", codes["007"][2:]).replace("P001", codes["P001"].upper()).replace("P002", codes["P002"])

    def post_import(content, client=clinician, **options):
        return client.post("/v1/assessment-imports", content=content, params=options)

    third.post_assessment("2026-03-04", hamd=None, ymrs=2)
    assert [row["outcome"] for row in assert_ok(post_import(table, preview=True))["rows"]] == ["new", "new", "added_to"]
    for row, cause in {"nobody,2026-01-05,1,1": "no participant", f"{codes['007'][2:]},2026-03-04,,9": "other"}.items():
        response = post_import(f"{table}{row},,")
        assert parse_error(response) == (422, "invalid", False) and cause in response.text
    assert "care teams" in post_import(table, create_staff(home, "clinician")).text
    assert first.get_resource("assessments")["items"] == []

    (tmp_path / "t.csv").write_text(table)
    for expected_message in ("Wrote 3.", "Wrote 0."):
        assert expected_message in moodline("assessments", "import", "t.csv", "--token", clinician.token).stderr
    stored_assessments = [
        [
            (assessment["hamd"], assessment["ymrs"], assessment["note"], assessment["version"])
            for assessment in participant.get_resource("assessments")["items"]
        ]
        for participant in (first, third)
    ]
    assert stored_assessments == [[(5, 1, "Rested", 1)], [(0, 2, None, 2)]]


def test_recording_import_requires_consent_and_is_idempotent(coordinator, clinician, moodline, tmp_path):
    (tmp_path / "a.wav").write_bytes(generate_wav())
    code = secrets.token_hex(4)
    rows = [f"{code},2025-05-05T10:00:00-04:00,assessment,Old One,a.wav,3,1"]
    rows.append(f"{code},2025-05-07T10:00:00-04:00,assessment,Old One,a.wav,,")
    (tmp_path / "c.csv").write_text("\n".join(["participant,recorded_at,kind,device,file,hamd,ymrs", *rows]))
    command = ("recordings", "import", "c.csv", "--token", coordinator.token, "--clinician-token", clinician.token)
    assert "--consent assessment_calls" in moodline(*command, status=1).stderr
    for expected_message in ("Sent 2", "Sent 0"):
        assert (
            expected_message in moodline(*command, "--consent", "assessment_calls", XDG_DATA_HOME=str(tmp_path)).stdout
        )
    wait_until_idle()
    path = f"/v1/participants/{assert_ok(clinician.get('/v1/participants'))['items'][0]['id']}"
    interview, _ = assert_ok(clinician.get(f"{path}/timeline"))["items"]
    assert interview["assessment"]["hamd"] == 3 and interview["activation"] is not None
    assert [
        (item["model"], bool(item["revoked_at"])) for item in assert_ok(clinician.get(f"{path}/devices"))["items"]
    ] == [("Old One", True)]


def test_second_recording_import_extends_device_baseline(home, coordinator, clinician, moodline, tmp_path):
    participant = EnrolledParticipant(home, coordinator, clinician, time_zone="America/Detroit")
    code = assert_ok(coordinator.get(participant.path))["code"]
    for days in ([1, 2, 3, 4], [5]):
        rows = ["participant,recorded_at,kind,device,file,hamd,ymrs"]
        for day in days:
            (tmp_path / f"{day}.wav").write_bytes(generate_wav(7, seed=day))
            rows.append(f"{code},2025-05-0{day}T01:00:00Z,assessment,Old One,{day}.wav,{'3,1' if day == 5 else ','}")
        (tmp_path / "c.csv").write_text("\n".join(rows))
        tokens = ("--token", coordinator.token, "--clinician-token", clinician.token)
        moodline("recordings", "import", "c.csv", *tokens, XDG_DATA_HOME=str(tmp_path))
    assert participant.get_timeline()[-1]["baseline_calls"] == 4
    assert len(participant.get_resource("devices")["items"]) == 1
    assert participant.get_resource("assessments")["items"][0]["date"] == "2025-05-04"


def test_import_of_recordings_predating_consent_requires_consent_from(coordinator, moodline, tmp_path):
    code = secrets.token_hex(4)
    path = f"/v1/participants/{assert_ok(coordinator.post('/v1/participants', json={'code': code}))['id']}"
    assert_ok(coordinator.put(f"{path}/consents/personal_calls"))
    (tmp_path / "a.wav").write_bytes(generate_wav(1))
    (tmp_path / "c.csv").write_text(
        f"participant,recorded_at,kind,device,file,hamd,ymrs\n{code},2025-05-05T10:00:00Z,personal,Old,a.wav,,"
    )
    command = ("recordings", "import", "c.csv", "--token", coordinator.token, "--consent", "personal_calls")
    assert "--consent-from" in moodline(*command, status=1).stderr
    assert "not in effect" in moodline(*command, "--consent-from", "2025-05-06", status=1).stderr
    assert "Sent 1" in moodline(*command, "--consent-from", "2025-05-01", XDG_DATA_HOME=str(tmp_path)).stdout


def test_assessment_import_checks_record_number_and_uses_local_date(home, coordinator, clinician):
    first_code, second_code = (str(secrets.randbits(40)) for _ in range(2))
    first = EnrolledParticipant(
        home, coordinator, clinician, code=first_code, record_number=second_code, time_zone="America/Detroit"
    )
    EnrolledParticipant(home, coordinator, clinician, code=second_code, record_number="R-2")

    def send_row(row, column):
        table = f"id,MRN,date,hamd\n{row},2026-03-03T01:30:00Z,5"
        return clinician.post("/v1/assessment-imports", content=table, params={"column": f"participant={column}"})

    assert "another participant's" in send_row(f"{first_code},R-2", "id").text
    assert "is not that of" in send_row(f"{first_code},R-9", "id").text
    assert send_row(f"1,{second_code}", "MRN").status_code == 422
    assert_ok(send_row(f"{first_code},{second_code}", "id"))
    assert [item["date"] for item in first.get_resource("assessments")["items"]] == ["2026-03-02"]
