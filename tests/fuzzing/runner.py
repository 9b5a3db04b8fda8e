"""Fuzz one reader under memory and CPU time limits: `python -m tests.fuzzing.runner READER`."""

import io
import random
import re
import signal
import sys
import zipfile
from pathlib import Path

from moodline.assessments.tables.visits import MAX_BYTES, ImportOptions, read_visits
from moodline.audio.decode import Decoder
from moodline.audio.status import UnusableAudioError
from moodline.tabular import TableError, parse_table

MAX_RESIDENT_KILOBYTES = 600_000
MAX_CPU_SECONDS = 10
MUTATION_COUNT = 150
INSERTIONS = [
    b'"',
    b",",
    b";",
    b"\n",
    b"\0",
    b"\xff\xff\xff\x7f",
    b"RIFF\0\0\0\0WAVEfmt ",
    b"T99:99+19",
    b"(",
    b"1e999",
]


def mutate_bytes(content, rng):
    mutated = bytearray(content)
    for _ in range(rng.randint(1, 6)):
        offset = rng.randrange(min(len(mutated), rng.choice([100, 10**9])) + 1)
        replacement = rng.choice(
            [rng.randbytes(rng.randint(1, 4)), rng.choice(INSERTIONS), content[: rng.randrange(200)]]
        )
        mutated[offset : offset + rng.choice([0, len(replacement), len(replacement), 40])] = replacement
    return bytes(mutated[: rng.choice([None, None, rng.randrange(len(content))])])


def edit_workbook(content, edit):
    """Return an .xlsx file in which each part is replaced by edit(name, part)."""
    result = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(content)) as source, zipfile.ZipFile(result, "w", zipfile.ZIP_DEFLATED) as target:
        for name in source.namelist():
            target.writestr(name, edit(name, source.read(name)))
    return result.getvalue()


def generate_tables(rng):
    from tests.support.visit_tables import CLEAN, build_redcap_export
    from tests.unit.assessments.test_ambiguous_tables import HEADER, build_workbook, build_xls

    workbook = build_workbook([["Notes"]])
    items = build_redcap_export(("1", "hamd", "2026-01-05", "21200020000000031", "2"))
    for sample in (CLEAN.encode(), CLEAN.encode("utf-16"), items.encode(), workbook, build_xls()):
        yield from (mutate_bytes(sample, rng) for _ in range(MUTATION_COUNT))
    for _ in range(MUTATION_COUNT):
        yield edit_workbook(workbook, lambda name, part: mutate_bytes(part, rng) if rng.random() < 0.2 else part)
    item_header, _, item_row = items.encode().split(b"\n")
    units = [
        b"\n",
        b",",
        b"ab,",
        b'"',
        b"a\n",
        b"a,b,c,d\n",
        b"a,,,\n",
        b",,,\n",
        b"P1,2026-03-02,1,1\n",
        b"(",
        b"x;" * 400 + b"\n",
    ]
    for header, unit in [*((HEADER.encode(), unit) for unit in units), (item_header + b"\n", item_row + b"\n")]:
        yield header + unit * ((MAX_BYTES - len(header)) // len(unit))
    yield from (
        b"".join(b",".join(b"%b%d" % (name, row * 5000 + index) for index in range(4999)) + b"\n" for row in range(40))
        for name in (b"hamd_", b"(")
    )
    xml_elements = [b"<row/>", b"<row><c><v>1</v></c></row>", b'<row><c r="XFD1"><v>1</v></c></row>', b"<c/>", b"<x>"]
    for unit in xml_elements:
        filler = unit * (60_000_000 // len(unit))
        yield edit_workbook(
            workbook,
            lambda name, part, filler=filler: (
                part.replace(b"</sheetData>", filler + b"</sheetData>") if "sheet1" in name else part
            ),
        )


def read_table(content):
    result = read_visits(content, Path("table"), ImportOptions())
    assert result.problems or result.visits
    if len(content) < 100_000:
        list(parse_table(content, Path("table"), lambda header: [] if "date" in header else ["date"]).rows)


def generate_recordings(rng):
    from tests.unit.audio.test_containers import CONTAINERS, SECOND, SPEECH, encode_container

    for container_format, codec, options in CONTAINERS:
        sample = encode_container(SPEECH[:SECOND], container_format, codec, **options)
        yield from (mutate_bytes(sample * rng.choice([1, 3]), rng) for _ in range(MUTATION_COUNT))
        yield from (sample[:length] * count for length in (64, 1200) for count in (3900, 8000))
        yield sample + sample[:12] * 800_000


def read_recording(content):
    assert sum(block.shape[1] for block in Decoder(io.BytesIO(content)).iterate_blocks()) > 0


def read_peak_resident_kilobytes():
    """Return the peak resident set size (VmHWM) in kB; getrusage() would include the parent process's peak."""
    return int(re.search(r"VmHWM:\s+(\d+)", Path("/proc/self/status").read_text())[1])


def main():
    generate_inputs, read_input = {
        "tables": (generate_tables, read_table),
        "audio": (generate_recordings, read_recording),
    }[sys.argv[1]]
    for index, content in enumerate(generate_inputs(random.Random(0))):
        print(index, len(content), content[-40:], flush=True)
        signal.setitimer(signal.ITIMER_PROF, MAX_CPU_SECONDS)  # the default action of SIGPROF terminates the process
        try:
            read_input(content)
        except (TableError, UnusableAudioError) as error:
            assert str(error)
        signal.setitimer(signal.ITIMER_PROF, 0)
        assert read_peak_resident_kilobytes() < MAX_RESIDENT_KILOBYTES


if __name__ == "__main__":
    main()
