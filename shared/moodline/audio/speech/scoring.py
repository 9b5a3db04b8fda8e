"""Scores and tunes the detectors on calls whose speech a site has labelled."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import astuple, dataclass
from pathlib import Path

import numpy as np

from moodline.audio.channel_stats import compute_channel_stats
from moodline.audio.channels import choose_participant_channel
from moodline.audio.condition import Channel, condition_channel
from moodline.audio.decode import Decoder
from moodline.audio.options import DEFAULT_FRONT_END, Detector
from moodline.audio.speech import detect_speech
from moodline.audio.speech.spans import FRAMES_PER_S, convert_mask_to_spans, convert_spans_to_mask, merge_close_spans
from moodline.audio.status import UnusableAudioError
from moodline.progress import Progress, ignore_progress
from moodline.tabular import Row, read_table

THRESHOLDS = {
    Detector.NEURAL: (0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8),
    Detector.COMBO: (0.6, 0.9, 1.2, 1.5, 1.8, 2.1, 2.4),
    Detector.STURDY: (0.6, 0.9, 1.2, 1.5, 1.8, 2.1, 2.4),
}
DetectorSetting = tuple[Detector, float | None]
LabelledCall = tuple[Channel, np.ndarray]


@dataclass(frozen=True)
class Agreement:
    """Counts of 10 ms frames that were detected, labelled, or both."""

    both: int = 0
    detected: int = 0
    labelled: int = 0
    frames: int = 0

    @classmethod
    def from_masks(cls, detected: np.ndarray, labelled: np.ndarray) -> Agreement:
        """Return the counts for two boolean arrays of frames."""
        return cls(int((detected & labelled).sum()), int(detected.sum()), int(labelled.sum()), len(detected))

    def __add__(self, other: Agreement) -> Agreement:
        return Agreement(*(a + b for a, b in zip(astuple(self), astuple(other), strict=True)))

    @property
    def precision(self) -> float:
        """The fraction of detected frames that are labelled as speech."""
        return self.both / (self.detected or 1)

    @property
    def recall(self) -> float:
        """The fraction of labelled frames that were detected."""
        return self.both / (self.labelled or 1)

    @property
    def f1(self) -> float:
        """The harmonic mean of precision and recall."""
        return 2 * self.both / (self.detected + self.labelled or 1)


def compute_agreements(
    calls: Iterable[LabelledCall], settings: Sequence[DetectorSetting], bridge: bool
) -> list[dict[DetectorSetting, Agreement]]:
    """Return each call's agreement under each setting. Use bridge if the labels mark whole turns."""
    results: list[dict[DetectorSetting, Agreement]] = []
    for channel, labelled in calls:
        results.append({})
        for setting in settings:
            detected = detect_speech(channel, *setting)
            detected = (
                convert_spans_to_mask(merge_close_spans(convert_mask_to_spans(detected)), len(detected))
                if bridge
                else detected
            )
            results[-1][setting] = Agreement.from_masks(detected, labelled)
    return results


def pool_agreements(results: Iterable[dict[DetectorSetting, Agreement]], setting: DetectorSetting) -> Agreement:
    """Return the sum of the calls' counts under setting."""
    return sum((result[setting] for result in results), Agreement())


def tune_threshold(
    results: Sequence[dict[DetectorSetting, Agreement]], settings: Sequence[DetectorSetting]
) -> tuple[DetectorSetting, Agreement]:
    """Return the best setting on all calls, and the leave-one-call-out agreement of that choice."""
    totals = {setting: pool_agreements(results, setting) for setting in settings}

    def choose_setting(held_out: dict[DetectorSetting, Agreement]) -> DetectorSetting:
        def compute_f1(setting: DetectorSetting) -> float:
            return (totals[setting] + Agreement(*(-count for count in astuple(held_out[setting])))).f1

        return max(settings, key=compute_f1)

    return choose_setting(defaultdict(Agreement)), sum(
        (result[choose_setting(result)] for result in results), Agreement()
    )


def load_labelled_calls(
    labels: Path, channel: int | None = None, progress: Progress = ignore_progress
) -> Iterator[LabelledCall]:
    """Yield each file's channel and speech mask, from a table of `file`, `start_s` and `end_s`.

    A row with neither time names a file with no speech.
    """
    by_file: dict[Path, list[Row]] = defaultdict(list)
    for row in read_table(labels, ["file", "start_s", "end_s"]):
        by_file[row.resolve_file().resolve()].append(row)
    for done, (path, rows) in enumerate(by_file.items(), 1):
        try:
            with path.open("rb") as file:
                stats = compute_channel_stats(Decoder(file))
                conditioned = condition_channel(
                    stats, choose_participant_channel(stats, channel), DEFAULT_FRONT_END.declipper
                )
        except UnusableAudioError as error:
            raise rows[0].build_error(f"{path.name}: {error}") from error
        spans = [_parse_span(row, len(conditioned.power)) for row in rows if row.get("start_s") or row.get("end_s")]
        yield conditioned, convert_spans_to_mask(np.array(spans), len(conditioned.power))
        progress("Detecting speech", done, len(by_file))


def _parse_span(row: Row, frame_count: int) -> tuple[int, int]:
    start_s = row.parse_number("start_s", 0, frame_count / FRAMES_PER_S)
    end_s = row.parse_number("end_s", start_s, frame_count / FRAMES_PER_S + 1)
    return round(start_s * FRAMES_PER_S), round(end_s * FRAMES_PER_S)
