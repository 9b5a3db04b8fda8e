import pytest

from moodline.mood.cohort import read_cohort
from moodline.tabular import TableError, read_table

CLEAN = """participant,recorded_at,kind,device,file,hamd,ymrs
007,2026-01-05T15:00:00+00:00,assessment,Télé,calls/a.wav,4,0
Zoë,2026-01-06T09:00:00-05:00,personal,quiet,calls/a.wav,,
"""


@pytest.fixture
def cohort_parser(tmp_path):
    (tmp_path / "calls").mkdir()
    (tmp_path / "calls/a.wav").touch()

    def parse_cohort(text, encoding="utf-8"):
        (tmp_path / "cohort.csv").write_bytes(text.encode(encoding))
        return [
            (call.participant, call.recorded_at, call.kind, call.device, call.path, call.rating)
            for call in read_cohort(tmp_path / "cohort.csv")
        ]

    return parse_cohort


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        (CLEAN.replace(",", ";").replace("\n", "\r\n"), "cp1252"),
        (CLEAN.replace(",", "\t"), "utf-16"),
        ("Clinic export\n\n" + CLEAN.replace("\nZoë", "\n,,,,,,\nZoë"), "utf-8-sig"),
        (
            CLEAN.replace("hamd", "HAM-D").replace("recorded_at", " Recorded At").replace("personal", "Personal"),
            "utf-8",
        ),
        (CLEAN.replace("T15:00:00+00:00", " 15:00 UTC").replace(",4,", ",4.0,").replace(",,", ",NA,NA"), "utf-8"),
        (CLEAN.replace("/", "\\") + CLEAN.replace("/", "\\"), "utf-8"),
        (CLEAN.replace("Zoë,", "Zoe\u0308\u200b\xa0,").replace(",4,", ",\uff14,"), "utf-8"),
    ],
    ids=range(7),
)
def test_table_format_variants_parse_to_same_cohort(cohort_parser, text, encoding):
    assert cohort_parser(text, encoding) == cohort_parser(CLEAN)
    assert [call[0] for call in cohort_parser(CLEAN)] == ["007", "Zoë"]


@pytest.mark.parametrize(
    ("old", "new", "expected_error"),
    [
        (",4,", ",-9,", "line 2: HamD is -9, outside 0 to 52"),
        (",4,", ",4.5,", "whole number"),
        ("2026-01-05T15:00:00+00:00", "05/01/2026 15:00", "line 2: .* year first"),
        ("-05:00", "", "line 3: .* no UTC offset"),
        ("Zoë", "7", "also written 007"),
        ("a.wav,,", "b.wav,,", "line 3: there is no file"),
        ("Télé", "a,b", "8 cells"),
        ("kind", "sort", "no column named kind"),
    ],
)
def test_invalid_or_ambiguous_cohort_reports_line_and_cause(cohort_parser, old, new, expected_error):
    with pytest.raises(TableError, match=expected_error):
        cohort_parser(CLEAN.replace(old, new))


def test_missing_table_error_includes_filename(tmp_path):
    with pytest.raises(TableError, match=r"none\.csv"):
        read_table(tmp_path / "none.csv", ["file"])
