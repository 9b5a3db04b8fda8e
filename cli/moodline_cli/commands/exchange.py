"""The commands that import assessments and recordings, and export research tables."""

import json
from datetime import datetime
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from moodline.errors import MoodlineError
from moodline_cli.commands.options import JsonOption, RecordsOption, TokenOption, create_records_client

app = typer.Typer()
assessments = typer.Typer(help="Tables of HamD and YMRS: CSV, Excel or a REDCap export.")
recordings = typer.Typer(help="Recordings that were made before.")
FileArgument = Annotated[Path, typer.Argument(exists=True, dir_okay=False, help="A table or workbook of ratings.")]
ColumnsOption = Annotated[
    list[str] | None,
    typer.Option("--column", metavar="FIELD=COLUMN", help="Such as participant=MRN or hamd_3=suicide. Repeatable."),
]
DateOrderOption = Annotated[Literal["dmy", "mdy", "ymd"] | None, typer.Option(help="For dates such as 03/04/2026.")]
SkipIncompleteOption = Annotated[
    bool, typer.Option("--skip-incomplete", help="Leave out forms that REDCap marks incomplete.")
]
SheetOption = Annotated[str | None, typer.Option(help="Read only this sheet of a workbook.")]
SUICIDE_ITEM_KEY = "suicide_item"
PRINTED_FIELDS = ("participant", "date", "hamd", "ymrs", SUICIDE_ITEM_KEY)


def _print_visits(rows: list[dict[str, Any]], report: dict[str, Any], as_json: bool) -> None:
    from moodline.assessments.scales import MIN_URGENT_SUICIDE_SCORE
    from moodline_cli.terminal import escape_unprintable, print_notice, print_table

    if report["problems"]:
        problems = list(report["problems"])
        if report["header"] and not rows:
            problems.append(f"Its columns are: {', '.join(filter(None, report['header']))}. See --help.")
        raise MoodlineError("\n".join(map(escape_unprintable, problems)))
    has_suicide_item = any(row[SUICIDE_ITEM_KEY] is not None for row in rows)
    names = [name for name in rows[0] if name != SUICIDE_ITEM_KEY or (has_suicide_item and not as_json)]
    if as_json:
        print("\n".join(json.dumps({name: row[name] for name in names}, default=str) for row in rows))
    else:
        print_table(names, [[row[name] for name in names] for row in rows])
    ignored_note = (
        f" Columns not used: {escape_unprintable(', '.join(report['ignored'][:20]))}." if report["ignored"] else ""
    )
    print_notice(f"Visits: {len(rows)}. Rows skipped, with no scores: {report['skipped_rows']}.{ignored_note}")
    urgent_visits = [
        f"{row['participant']} on {row['date']}"
        for row in rows
        if (row[SUICIDE_ITEM_KEY] or 0) >= MIN_URGENT_SUICIDE_SCORE
    ]
    if urgent_visits:
        print_notice(
            f"Visits with a suicide item of {MIN_URGENT_SUICIDE_SCORE} or more: {len(urgent_visits)}, such as "
            f"{escape_unprintable(', '.join(urgent_visits[-10:]))}. An import raises urgent alerts for them, but those "
            "over 7 days old page nobody: review them at /alerts."
        )


@assessments.command("check")
def check_assessments(
    file: FileArgument,
    column: ColumnsOption = None,
    date_order: DateOrderOption = None,
    skip_incomplete: SkipIncompleteOption = False,
    sheet: SheetOption = None,
    time_zone: Annotated[
        str | None, typer.Option(help="For times in UTC, such as America/Detroit. An import uses each participant's.")
    ] = None,
    as_json: JsonOption = False,
) -> None:
    """Show the visits in a table, or what is wrong with it. It needs no server and changes nothing."""
    from moodline.assessments.tables.visits import MAX_BYTES, ImportOptions, parse_column_choices, read_visits
    from moodline.tabular.dates import DateOrder
    from moodline.tabular.time_zones import parse_time_zone

    options = ImportOptions(
        parse_column_choices(column or []), DateOrder(date_order) if date_order else None, skip_incomplete, sheet
    )
    try:
        zone = parse_time_zone(time_zone) if time_zone else None
    except ValueError as error:
        raise typer.BadParameter(f"--time-zone: {error}") from None
    with file.open("rb") as table:
        report = read_visits(table.read(MAX_BYTES + 1), file, options, lambda code: zone)
    rows = [{name: getattr(visit, name) for name in PRINTED_FIELDS} for visit in report.visits]
    _print_visits(rows, vars(report) | {"ignored": report.ignored}, as_json)


@assessments.command("import")
def import_assessments(
    file: FileArgument,
    token: TokenOption,
    column: ColumnsOption = None,
    date_order: DateOrderOption = None,
    skip_incomplete: SkipIncompleteOption = False,
    sheet: SheetOption = None,
    preview: Annotated[bool, typer.Option("--preview", help="Only show what would be written.")] = False,
    as_json: JsonOption = False,
    records: RecordsOption = None,
) -> None:
    """Enter all of a table or none, as a clinician or assessor. Importing twice changes nothing."""
    from moodline_cli.terminal import print_notice

    options = {
        "column": column,
        "date_order": date_order,
        "skip_incomplete": skip_incomplete,
        "preview": preview,
        "sheet": sheet,
    }
    parameters = {name: value for name, value in options.items() if value}
    report = create_records_client(records, token).request_json(
        "POST", "/v1/assessment-imports", params=parameters, content=file.read_bytes()
    )
    _print_visits(
        [{name: row[name] for name in (*PRINTED_FIELDS, "outcome")} for row in report["rows"]], report, as_json
    )
    print_notice(
        f"{'Would write' if preview else 'Wrote'} {sum(row['outcome'] != 'unchanged' for row in report['rows'])}."
    )


@recordings.command("import")
def import_recordings(
    cohort: Annotated[Path, typer.Argument(metavar="COHORT.csv", help="The cohort table, with one row for each call.")],
    token: Annotated[str, typer.Option(envvar="MOODLINE_TOKEN", help="A coordinator's token.")],
    clinician_token: Annotated[
        str | None,
        typer.Option(envvar="MOODLINE_CLINICIAN_TOKEN", help="The token of the clinician who enters the ratings."),
    ] = None,
    consent: Annotated[
        list[str] | None,
        typer.Option(metavar="SCOPE", help="Add unknown participants, who consented to this. Repeatable."),
    ] = None,
    consent_from: Annotated[
        datetime | None,
        typer.Option(formats=["%Y-%m-%d"], help="When they agreed. Default: a new participant's first call."),
    ] = None,
    records: RecordsOption = None,
    ingest: Annotated[str | None, typer.Option(metavar="URL", help="Default: where phones are sent.")] = None,
) -> None:
    """Send an archive's calls as its phones would have, and enter its ratings. A second run adds only what is new."""
    from moodline.files import get_data_directory
    from moodline.mood.cohort import read_cohort
    from moodline_cli.archive import ArchiveImporter
    from moodline_cli.terminal import show_progress

    calls = read_cohort(cohort)
    coordinator = create_records_client(records, token)
    clinician = create_records_client(records, clinician_token) if clinician_token else None
    importer = ArchiveImporter(
        coordinator,
        clinician,
        get_data_directory() / "moodline-archive",
        consent or [],
        ingest,
        consent_from=consent_from.date() if consent_from else None,
    )
    with show_progress() as progress:
        sent_count = importer.send_calls(calls, progress)
    print(
        f"Sent {sent_count} of the calls. There already: {len(calls) - sent_count}. "
        "The workers score them behind new calls."
    )


@app.command("export")
def export_tables(
    directory: Annotated[Path, typer.Argument(file_okay=False, help="The output directory.")],
    token: TokenOption,
    format: Annotated[Literal["csv", "parquet"], typer.Option(help="The file format.")] = "csv",
    records: RecordsOption = None,
) -> None:
    """Write pseudonymised assessments, features and scores, and their dictionary. This needs a researcher's token."""
    from moodline.files import write_atomically
    from moodline_cli.terminal import print_notice

    api = create_records_client(records, token)
    exports = api.request_json("GET", "/v1/exports")
    print_notice(f"Participants who consent to research: {exports['participants']}.")
    for url_path in (file_path for file_path in exports["files"] if file_path.endswith(f".{format}")):
        directory.mkdir(mode=0o700, parents=True, exist_ok=True)
        path = directory / Path(url_path).name
        with write_atomically(path) as file:
            api.download(url_path, file)
        print(path)
