"""Ambiguous tables that could assign a rating to the wrong participant, misread its value, or drop it."""

import io
import re
from datetime import date
from pathlib import Path
from zoneinfo import ZoneInfo

import openpyxl
import pytest
import xlwt

from moodline.assessments.tables.visits import ImportOptions, read_visits

HEADER = "participant,date,hamd,ymrs\n"
ROW = "P1,2026-03-02,12,3\n"
VISIT = ("P1", "2026-03-02", 12, 3)
NOTES = "participant,date,note,hamd,ymrs\n"
REDCAP = "record_id,visit_date,hamd_total,ymrs_total,mood_ratings_complete\nP1,2026-03-02,12,3,2\nP1,2026-03-09,0,0,0\n"


def read_table(content, zone=None, **options):
    content = content.encode() if isinstance(content, str) else content
    result = read_visits(content, Path("t"), ImportOptions(**options), lambda code: zone and ZoneInfo(zone))
    return result.problems or [(visit.participant, str(visit.date), visit.hamd, visit.ymrs) for visit in result.visits]


def build_workbook(second_sheet, state="visible"):
    workbook = openpyxl.Workbook()
    workbook.active.title = "Spring"
    for row in (HEADER.strip().split(","), ["P1", date(2026, 3, 2), 12, 3]):
        workbook.active.append(row)
    sheet = workbook.create_sheet("Other")
    sheet.sheet_state = state
    for row in second_sheet:
        sheet.append(row)
    content = io.BytesIO()
    workbook.save(content)
    return content.getvalue()


def build_xls():
    workbook = xlwt.Workbook()
    sheet = workbook.add_sheet("Ratings")
    for index, name in enumerate(HEADER.strip().split(",")):
        sheet.write(0, index, name)
    for index, (value, number_format) in enumerate([(7, "000"), (date(2026, 3, 2), "dd/mm/yy"), (12, "0"), (3, "0")]):
        sheet.write(1, index, value, xlwt.easyxf(num_format_str=number_format))
    content = io.BytesIO()
    workbook.save(content)
    return content.getvalue()


REJECTED_TABLES = {
    "id_and_record_number": ("id,record number,date,hamd\n1,2,2026-03-02,12", "line 2: id and record number differ"),
    "record_id_and_code": ("record_id,code,date,hamd\n1,2,2026-03-02,12", "line 2: record_id and code differ"),
    "short_row": (HEADER + ROW + "P2,2026-03-02,21", "line 3: it has 3 cells for 4 columns"),
    "short_row_without_date": (HEADER + ROW + "P2,21", "line 3: it has 2 cells"),
    "semicolon_row": (HEADER + ROW + "P2;2026-03-02;21;3", "line 3: its values are all in one cell"),
    "padded_tab_row": (HEADER + ROW + "P2\t2026-03-02\t21\t3,,,", "line 3: its values are all in one cell"),
    "space_row": (HEADER + ROW + "P2 2026-03-02 21 3", "line 3: its values are all in one cell"),
    "comma_row": (HEADER.replace(",", ";") + "P2,2026-03-02,21,3", "line 2: its values are all in one cell"),
    "unclosed_last_line": (NOTES + 'P1,2026-03-02,,1,1\nP2,2026-03-02,"low,21,3', "line 3 is not closed"),
    "unclosed_before_prose": (NOTES + 'P1, 2026-03-02,"low, 1\npa, "calm" day, 2, 1\n', "line 2 is not closed"),
    "second_sheet": (build_workbook([["Who", "When", "Score"], ["P2", date(2026, 3, 2), 21]]), "sheet Other"),
    "second_sheet_without_dates": (build_workbook([["id", "YMRS"], ["P2", 21]]), "sheet Other"),
    "hidden_sheet": (build_workbook([["P2", date(2026, 3, 2), 21, 3]], "hidden"), "sheet Other"),
    "six_items": (HEADER.replace("hamd", "HAM-D (6 items)") + ROW, r"\(6 items\) may or may not be the HamD total"),
    "change": (HEADER.replace("hamd", "HAM-D (change)") + ROW, "may or may not be the HamD total"),
    "other_range": (HEADER.replace("hamd", "HAM-D [0-22]") + ROW, "may or may not be the HamD total"),
    "ymrs_change": (HEADER.replace("ymrs", "YMRS (% change)") + ROW, "may or may not be the YMRS total"),
    "birth_date": (HEADER.replace("date", "Date (birth)") + ROW, "no column named date"),
    "other_suicide_column": ("participant,date,hamd,suicidality\n" + ROW, "may or may not be the HamD suicide item"),
    "redcap_form_status": (REDCAP, "line 3: its HamD form is marked incomplete"),
    "utc_without_zone": (HEADER + "P1,2026-03-03T01:30:00Z,12,3", "line 2: .* time zone is not known"),
    "too_many_rows": (HEADER + ROW * 100_002, "more than 50,000 visits"),
}


@pytest.mark.parametrize("name", REJECTED_TABLES)
def test_ambiguous_table_is_rejected_with_cause(name):
    content, expected_error = REJECTED_TABLES[name]
    assert re.search(expected_error, read_table(content)[0])


@pytest.mark.parametrize(
    ("content", "options"),
    [
        ("id,MRN,date,hamd,ymrs\nP1,77,2026-03-02,12,3", {"columns": {"participant": "id"}}),
        ("participant,id,date,hamd,ymrs\nP1,77,2026-03-02,12,3", {}),
        (HEADER + ROW + "Exported on 3 March 2026 by the ward", {}),
        ("participant,date,HAM-D (17 items),HAM-D (change),YMRS (total; 0-60)\nP1,2026-03-02,12,-4,3", {}),
        (REDCAP, {"skip_incomplete": True}),
        (build_workbook([["Variable", "Meaning"], ["hamd", "The total"]]), {}),
        (build_workbook([["P2", date(2026, 3, 2), 21]]), {"sheet": "Spring"}),
        (
            "RecordedDate,participant,hamd,ymrs\nRecorded Date,Code,Total,Total\n"
            + ",".join(['"{""ImportId"":""QID1""}"'] * 4)
            + "\n2026-03-02 10:20:01,P1,12,3",
            {"columns": {"date": "RecordedDate"}},
        ),
    ],
    ids=range(8),
)
def test_unambiguous_table_is_parsed(content, options):
    assert read_table(content, **options) == [VISIT]


@pytest.mark.parametrize(
    "text", ["2026-03-03T01:30:00Z", "2026-03-03 01:30:00.000+00", "3 Mar 2026 1:30 AM UTC", "2026-03-03T10:30+09:00"]
)
def test_timestamp_is_converted_to_participant_local_date(text):
    assert read_table(f"{HEADER}P1,{text},12,3", "America/Detroit") == [VISIT]


def test_utc_midnight_is_ambiguous_with_negative_utc_offset():
    assert "could be a plain date" in read_table(f"{HEADER}P1,2026-03-03T00:00:00Z,12,3", "America/Detroit")[0]


def test_xls_workbook_is_parsed():
    assert read_table(build_xls()) == [("007", *VISIT[1:])]
