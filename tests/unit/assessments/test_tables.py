import io
import json
import re
from datetime import date, datetime
from pathlib import Path

import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from moodline.assessments.tables.visits import ImportOptions, read_visits
from moodline.tabular.dates import DateOrder
from tests.support.visit_tables import CLEAN, VISITS, build_redcap_export


def read_content(content, **options):
    result = read_visits(content.encode() if isinstance(content, str) else content, Path("t"), ImportOptions(**options))
    return result.problems or [(visit.participant, str(visit.date), visit.hamd, visit.ymrs) for visit in result.visits]


def format_dates(date_format):
    return re.sub(r"\d{4}-\d\d-\d\d", lambda match: f'"{date.fromisoformat(match[0]):{date_format}}"', CLEAN)


def build_workbook(*rows):
    workbook = openpyxl.Workbook()
    workbook.active.append(["A cover sheet"])
    sheet = workbook.create_sheet()
    for row in (["Ratings, spring"], [], ["Subject ID", "Visit date", "HDRS-17", "YMRS total"], *rows):
        sheet.append(row)
        sheet.cell(sheet.max_row, 1).number_format = "000"
    content = io.BytesIO()
    workbook.save(content)
    return content.getvalue()


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        CLEAN.replace(",", ";").replace("Rested", "Reposé").replace(";5;", ";5,0;").encode("cp1252"),
        CLEAN.replace(",", "\t").encode("utf-16"),
        "sep=,\nWard 4\n\n" + CLEAN.replace("\n0", "\n,,,\n0") + "P001,2026-04-01,NA,.,,Missed\nChecked by AB\n",
        CLEAN.replace("participant,date,hamd,ymrs", "Patient ID,Date (ISO),HAM-D 17,YMRS Score (0-60)"),
        CLEAN.replace("007", '="007"') + "p001,2026-02-03,5,,,\n",
        CLEAN.replace("Rested", '"Rested, calm, eats, works, walks,\nsleeps, too"'),
        *map(
            format_dates, ["%d/%m/%Y", "%-m/%-d/%y", "%d.%m.%Y 09:30", "%d-%b-%y", "%A, %B %-d, %Y", "%Y%m%d", "%d%b%Y"]
        ),
        build_workbook(*([int(p) if p.isdecimal() else p, datetime.fromisoformat(d), *rest] for p, d, *rest in VISITS)),
    ],
    ids=range(15),
)
def test_table_format_variants_parse_to_same_visits(content):
    assert read_content(content) == VISITS


def test_redcap_import_merges_visit_forms_and_sums_items():
    forms = [("1", "hamd", "2026-01-05", "21200020000000031", "2"), ("1", "ymrs", "2026-01-05", "00007000001", "1")]
    assert read_content(build_redcap_export(*forms)) == [("1", "2026-01-05", 8, 8)]
    incomplete_export = build_redcap_export(*forms, ("2", "ymrs", "2026-01-06", ["1", *[""] * 10], "0"))
    assert "line 5: its YMRS form is marked incomplete" in read_content(incomplete_export)[0]
    assert read_content(incomplete_export, skip_incomplete=True) == read_content(build_redcap_export(*forms))
    assert "item 2 (motor activity) is blank" in read_content(incomplete_export.removesuffix("0") + "2")[0]


@pytest.mark.parametrize(
    ("content", "expected_error"),
    [
        (CLEAN.replace(",21,", ",-9,"), "line 3: ymrs is -9, outside 0 to 60"),
        (CLEAN.replace(",5,", ",5.5,"), "line 2: .* whole number"),
        (format_dates("%d/%m/%Y").replace("17/", "07/"), "line 2: .* could be 3 February 2026 or 2 March 2026"),
        (format_dates("%d/%m/%Y").replace("04/03", "03/24"), "line 2: .* another order"),
        (format_dates("%y-%m-%d"), "line 2: .* could be"),
        (CLEAN.replace("2026-02-03", "2026-02-30"), "line 2: .* not a day"),
        (CLEAN.replace("2026-02-03", "2062-02-03"), "line 2: .* future"),
        (CLEAN + "P001,2026-02-03,6,1,,\n", "line 5: P001 has another HamD .* line 2"),
        (CLEAN + "7,2026-02-03,6,1,,\n", "line 5: .* also written 007"),
        (CLEAN.replace("rater", "HDRS"), "both hamd and HDRS"),
        (CLEAN.replace("hamd,ymrs", "HAMD-21,x"), "no column named hamd or ymrs"),
        (build_workbook(["P1", date(2026, 3, 2), 1, 1], ["P1", "17/02/2026", 1, 1]), "line 4: Excel may have swapped"),
        (build_workbook(["P1", date(2026, 3, 2), "=10+12", 1]), "formulas with no result"),
        (CLEAN.replace("Rested", '"Rested').replace('"Loud, quick"', "Loud"), "line 2 is not closed"),
        (CLEAN.replace("Rested", '"').replace('"Loud, quick"', '"'), "line 2 is not closed"),
        (CLEAN.replace("rater", "HAM-D 4. Insomnia").replace("note", "hamd_1"), "hamd_1, but no column for hamd_2"),
        (
            "id,date,hamd,Complete?,ymrs,Complete?\n1,2026-01-05,4,Incomplete,5,Complete",
            "HamD form is marked incomplete",
        ),
        (b"\xd0\xcf\x11\xe0 an old workbook", "Save it as .xlsx"),
    ],
    ids=range(18),
)
def test_invalid_or_ambiguous_table_reports_line_and_cause(content, expected_error):
    assert re.search(expected_error, read_content(content)[0])


def test_import_options_set_column_mapping_and_date_order():
    table = "who,when,dep\nP1,03/04/2026,7\n"
    column_mapping = {"participant": "who", "date": "When", "hamd": "dep"}
    assert read_content(table, columns=column_mapping, date_order=DateOrder.MONTH_FIRST) == [
        ("P1", "2026-03-04", 7, None)
    ]


@given(st.integers(0, len(CLEAN)), st.text(max_size=6))
def test_corrupted_table_returns_visits_or_problems(offset, inserted_text):
    assert read_content(CLEAN[:offset] + inserted_text + CLEAN[offset + 3 :])


def test_check_command_prints_suicide_item_and_reports_urgent_visits(moodline, tmp_path):
    (tmp_path / "t.csv").write_text("participant,date,hamd,hamd_3\nP1,2026-01-01,14,3\nP2,2026-01-02,9,2\n")
    result = moodline("assessments", "check", "t.csv")
    assert result.stdout.split()[4] == "suicide_item"
    assert result.stdout.split()[-5:] == ["P2", "2026-01-02", "9", "-", "2"]
    assert "3 or more: 1, such as P1 on 2026-01-01." in result.stderr


def test_check_command_runs_without_server(moodline, tmp_path):
    (tmp_path / "t.csv").write_text(CLEAN)
    lines = moodline("assessments", "check", "t.csv", "--json").stdout.splitlines()
    assert [tuple(json.loads(line).values()) for line in lines] == VISITS
    assert "no column named MRN" in moodline("assessments", "check", "t.csv", "--column", "note=MRN", status=1).stderr
