"""An analysis as a line of text, a line of JSON or a row of CSV."""

import csv
import json
from collections.abc import Callable
from typing import TextIO

from moodline.analysis import Analysis
from moodline.features.prosody_values import CONDITION_NAMES, PROSODY_NAMES
from moodline.features.rhythm_names import RHYTHM_NAMES
from moodline.tabular import escape_formula
from moodline_cli.terminal import format_cell

Writer = Callable[[Analysis], object]
MEASURES = ("duration_s", "speech_s", "segments", "clipped_share", "rms", "snr_db", "activation", "valence")
VERSIONS = ("pipeline_version", "model_version")
COLUMNS = tuple(
    dict.fromkeys(
        ("file", "status", "message", "channel", *MEASURES, *VERSIONS, *RHYTHM_NAMES, *PROSODY_NAMES, *CONDITION_NAMES)
    )
)
LINE_FORMAT = "{:<12}{:>9}{:>9}{:>9}{:>7}{:>12}{:>9}{:>13}{:>9}{:>10}  {}"


def _sum_speech_s(analysis: Analysis) -> float | None:
    return round(sum(end - start for start, end in analysis.speech), 2) if analysis.segments else None


def create_json_writer(output: TextIO) -> Writer:
    """Return a function that writes an analysis as a line of JSON."""
    return lambda analysis: print(json.dumps(analysis.to_dict(), allow_nan=False), file=output, flush=True)


def create_csv_writer(output: TextIO) -> Writer:
    """Write the header, and return a function that writes an analysis as a CSV row."""
    table = csv.DictWriter(output, COLUMNS, extrasaction="ignore")
    table.writeheader()

    def write_analysis(analysis: Analysis) -> None:
        counts = {"speech_s": _sum_speech_s(analysis), "segments": len(analysis.segments)}
        measures = vars(analysis.prosody) | vars(analysis.conditions) | (analysis.rhythm or {})
        table.writerow(measures | vars(analysis) | counts | {"file": escape_formula(analysis.file or "")})

    return write_analysis


def create_text_writer(output: TextIO) -> Writer:
    """Write the header, and return a function that writes an analysis as a line of text."""
    print(
        LINE_FORMAT.format(
            "status",
            "length s",
            "speech s",
            "clipped",
            "SNR dB",
            "activation",
            "valence",
            "syllables/s",
            "pause s",
            "pitch Hz",
            "file",
        ),
        file=output,
    )

    def write_analysis(analysis: Analysis) -> None:
        quality = (
            format_cell(analysis.duration_s, ".1f"),
            format_cell(_sum_speech_s(analysis), ".1f"),
            format_cell(analysis.clipped_share, ".1%"),
            format_cell(analysis.snr_db, ".0f"),
        )
        emotion = (format_cell(analysis.activation, "+.2f"), format_cell(analysis.valence, "+.2f"))
        prosody = (
            format_cell(analysis.prosody.articulation_rate, ".1f"),
            format_cell(analysis.prosody.pause_median_s, ".2f"),
            format_cell(analysis.prosody.f0_median_hz, ".0f"),
        )
        print(
            LINE_FORMAT.format(analysis.status, *quality, *emotion, *prosody, format_cell(analysis.file)),
            file=output,
            flush=True,
        )
        if analysis.message:
            print(f"{'':12}{analysis.message}", file=output, flush=True)

    return write_analysis
