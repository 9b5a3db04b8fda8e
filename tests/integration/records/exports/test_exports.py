import csv
import io

import pytest
from pyarrow import parquet

from moodline.features.prosody_values import CONDITION_NAMES, PROSODY_NAMES
from moodline_records.exports import formats
from tests.support.factories import assert_ok, create_staff


def test_export_contains_only_consenting_participants_under_pseudonyms(home, exported_participant, moodline, tmp_path):
    researcher = create_staff(home, "researcher")

    def fetch_rows(table):
        return list(csv.DictReader(io.StringIO(researcher.get(f"/v1/exports/{table}.csv").text)))

    other_pseudonyms = {row["participant"] for row in fetch_rows("scores")}
    assert_ok(exported_participant.coordinator.put(f"{exported_participant.path}/consents/research"))
    moodline("export", "out", "--format", "parquet", "--token", researcher.token)
    (pseudonym,) = {row["participant"] for row in fetch_rows("scores")} - other_pseudonyms
    participant_rows = {
        name: [row for row in fetch_rows(name) if row["participant"] == pseudonym]
        for name in ("assessments", "features", "scores")
    }
    assert_ok(exported_participant.coordinator.delete(f"{exported_participant.path}/consents/research"))
    assert {row["participant"] for row in fetch_rows("scores")} == other_pseudonyms

    timeline = exported_participant.get_timeline()
    assert [float(row["score"]) for row in participant_rows["scores"][3:]] == [call["score"] for call in timeline[3:]]
    assert [(row["hamd"], row["hamd_3"], row["ymrs"]) for row in participant_rows["assessments"]] == [
        ("17", "1", "0"),
        ("0", "", ""),
    ]
    assert int(participant_rows["assessments"][0]["day"]) - int(participant_rows["scores"][0]["day"]) == 33
    assert [row["call"] for row in participant_rows["features"]] == [row["call"] for row in participant_rows["scores"]]
    assert (
        participant_rows["features"][0]["phone_model"] == "'=HYPERLINK(1)"
        and float(participant_rows["features"][0]["centroid.mean"]) > 1
    )
    assert float(participant_rows["features"][0]["f0_median_hz"]) == timeline[0]["prosody"]["f0_median_hz"]
    assert {*PROSODY_NAMES, *CONDITION_NAMES} <= set(participant_rows["features"][0])
    for identifier in (
        "Secret",
        "R-77",
        "2026-0",
        exported_participant.id,
        assert_ok(exported_participant.clinician.get(exported_participant.path))["code"],
    ):
        assert identifier not in str(participant_rows) and timeline[0]["recording_id"] not in str(participant_rows)
    for name, table in participant_rows.items():
        assert list(table[0]) == [row["column"] for row in fetch_rows("dictionary") if row["table"] == name]
        parquet_table = parquet.read_table(tmp_path / f"out/{name}.parquet", filters=[("participant", "=", pseudonym)])
        assert parquet_table["day"].to_pylist() == [int(row["day"]) for row in table]


@pytest.mark.parametrize("format", formats.FORMATS)
def test_export_streams_chunks_before_all_rows_are_read(format, monkeypatch):
    monkeypatch.setattr(formats, "CELLS_PER_BATCH", 100)
    rows = ([number] for number in range(200_000))
    chunks = formats.FORMATS[format][0]({"n": (int, "")}, rows)
    content = next(chunks) + next(chunks)
    assert next(rows)[0] < 100_000
    content += b"".join(chunks)
    assert (
        len(content.split()) - 1 if format == "csv" else parquet.read_table(io.BytesIO(content)).num_rows
    ) == 199_999
