"""Time each command that no other table covers, on a typical input and on one ten times as large."""

import os
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, timedelta
from pathlib import Path

from benchmarks.corpora import build_continuous_speech
from benchmarks.output import print_table
from benchmarks.simulators.cohort_files import COHORT_COLUMNS, write_csv
from benchmarks.speed.local_platform import issue_staff_token, run_platform, wait_until_idle
from benchmarks.speed.timing import measure_seconds
from moodline.audio import RATE
from moodline.audio.encode import encode_audio
from moodline.domain.roles import Role

MOODLINE_EXECUTABLE = Path(sys.executable).with_name("moodline")
STARTUP_REPEAT_COUNT = 9
# The sizes of the typical input.
LONG_CALL_S = 300
SHORT_CALL_S = 20
PARTICIPANT_COUNT = 2
# A participant has weekly calls in the first CALL_PERIOD_DAYS, and daily assessments from then on.
STUDY_DAYS = [date(2024, 1, 1) + timedelta(days=offset) for offset in range(500)]
CALL_PERIOD_DAYS = 35
WAV_HEADER_BYTES = 44
WAV_BYTES_PER_S = 2 * RATE


@dataclass(frozen=True)
class _InputFiles:
    long_call: Path
    cohort: Path
    assessments: Path
    emotion_manifest: Path


def run_benchmark(data_directory: Path) -> None:
    """Print the start-up time of `moodline`, and each command's seconds at both input sizes."""
    help_s = _time_command([MOODLINE_EXECUTABLE, "--help"], STARTUP_REPEAT_COUNT)
    import_s = _time_command([sys.executable, "-c", "import typer"], STARTUP_REPEAT_COUNT)
    print(
        f"`moodline --help` takes {help_s:.2f} s, which is {help_s / import_s:.1f} times as long as importing typer.\n"
    )
    with run_platform(), tempfile.TemporaryDirectory() as directory:
        os.environ["XDG_DATA_HOME"] = directory
        roles = (Role.COORDINATOR, Role.CLINICIAN, Role.RESEARCHER, Role.AUDITOR)
        tokens = {role: issue_staff_token(role) for role in roles}
        typical_s = _time_commands(data_directory, Path(directory), tokens, scale=1)
        large_s = _time_commands(data_directory, Path(directory), tokens, scale=10)
    rows = [[name, f"{typical_s[name]:.1f}", f"{large_s[name]:.1f}"] for name in typical_s]
    print_table(["Seconds", "That size", "Ten times"], rows)


def _time_commands(
    data_directory: Path, working_directory: Path, tokens: dict[Role, str], scale: int
) -> dict[str, float]:
    """Return each command's seconds on inputs of scale times the typical size."""
    inputs = _write_input_files(data_directory, working_directory, scale)
    import_options = (
        f"--token={tokens[Role.COORDINATOR]}",
        f"--clinician-token={tokens[Role.CLINICIAN]}",
        "--consent=assessment_calls",
        "--consent=research",
    )
    commands: dict[str, Sequence[str | Path]] = {
        "`analyze`, 5 minutes": ("analyze", inputs.long_call),
        "`mood replay`, 10 calls of 20 s": ("mood", "replay", inputs.cohort),
        "`mood evaluate`, the same": ("mood", "evaluate", inputs.cohort),
        "`emotion evaluate`, the same": ("emotion", "evaluate", inputs.emotion_manifest),
        "`recordings import`, the same": ("recordings", "import", inputs.cohort, *import_options),
        "`assessments check`, 930 visits": ("assessments", "check", inputs.assessments),
        "`assessments import`, the same": (
            "assessments",
            "import",
            inputs.assessments,
            "--token",
            tokens[Role.CLINICIAN],
        ),
        "`export` of all that": ("export", working_directory / "export", "--token", tokens[Role.RESEARCHER]),
        "`backup`": ("backup", "--scheduled"),
        "`audit verify`": ("audit", "verify", "--token", tokens[Role.AUDITOR]),
        "`status`": ("status",),
    }
    elapsed_s = {}
    for name, arguments in commands.items():
        elapsed_s[name] = _time_command([MOODLINE_EXECUTABLE, *arguments])
        wait_until_idle()
    return elapsed_s


def _write_input_files(data_directory: Path, directory: Path, scale: int) -> _InputFiles:
    inputs = _InputFiles(
        long_call=directory / "call.wav",
        cohort=directory / "cohort.csv",
        assessments=directory / "ratings.csv",
        emotion_manifest=directory / "clips.csv",
    )
    wav_content = encode_audio(build_continuous_speech(data_directory, LONG_CALL_S * scale))
    inputs.long_call.write_bytes(wav_content)

    codes = [f"S{scale}-{index}" for index in range(PARTICIPANT_COUNT * scale)]
    calls = [(code, day) for code in codes for day in STUDY_DAYS[:CALL_PERIOD_DAYS:7]]
    cohort_rows = []
    manifest_rows = []
    for index, (code, day) in enumerate(calls):
        file_name = f"{index}.wav"
        # Each call is 10 ms longer than the previous one, so that no two files are duplicates.
        size = WAV_HEADER_BYTES + WAV_BYTES_PER_S * SHORT_CALL_S + WAV_BYTES_PER_S // 100 * index
        (directory / file_name).write_bytes(wav_content[:size])
        cohort_rows.append([code, f"{day}T10:00Z", "assessment", "one", file_name, index % 20, 1])
        manifest_rows.append([file_name, code, index % 5 / 5, index % 3 / 3])
    assessment_rows = [[code, day, 3, 1] for code in codes for day in STUDY_DAYS[CALL_PERIOD_DAYS:]]

    write_csv(inputs.cohort, COHORT_COLUMNS, cohort_rows)
    write_csv(inputs.assessments, ["id", "date", "hamd", "ymrs"], assessment_rows)
    write_csv(inputs.emotion_manifest, ["file", "speaker", "activation", "valence"], manifest_rows)
    return inputs


def _time_command(command: Sequence[str | Path], repeat_count: int = 1) -> float:
    """Return the seconds of the fastest of repeat_count runs of command."""

    def run_once() -> None:
        subprocess.run(command, capture_output=True, check=True)

    return min(measure_seconds(run_once) for _ in range(repeat_count))
