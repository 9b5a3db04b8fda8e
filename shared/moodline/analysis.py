"""Analyses one recording exactly as the platform does, without a server."""

import io
import os
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, BinaryIO

from moodline.audio.options import DEFAULT_FRONT_END, FrontEnd
from moodline.audio.prepare import PreparedCall, Quality, prepare_call
from moodline.audio.status import Status
from moodline.emotion.model import EmotionModel, load_model
from moodline.emotion.segments import Segment, Spread
from moodline.features.prosody import measure_prosody
from moodline.features.prosody_values import Conditions, Prosody
from moodline.features.rhythm import compute_call_rhythm
from moodline.runtime import limit_to_one_thread

Source = str | os.PathLike[str] | bytes


@dataclass(frozen=True, kw_only=True)
class Analysis(Quality):
    """The result of `analyze`. A value that cannot be measured is None, and `message` says why.

    Attributes:
        status: `ok`, or `partial` for a damaged file that was still analysed. Any other status has no scores.
        message: Why the status is not `ok`.
        duration_s: The file's length in seconds.
        channels: The file's number of channels.
        channel: The channel that was analysed, counted from 0.
        clipped_share: The fraction of samples that were clipped, from 0 to 1.
        rms: The level before any processing, with full scale at 1.
        snr_db: The power in speech over the power in pauses, in dB.
        file: The path that was given, or None for bytes.
        speech: The [start, end] of each span of speech in seconds, before short pauses are merged.
        segments: Each segment's `start_s`, `end_s`, `activation` and `valence`.
        activation: From -1 (calm) to 1 (excited): the mean of the segments, weighted by length.
        valence: From -1 (negative) to 1 (positive), averaged in the same way.
        profile: The mean, SD and effective window count of each output of the emotion model.
        prosody: The articulation rate, pauses, pitch and turn taking.
        conditions: The noise, reverberation, bandwidth and processing of the recording.
        rhythm: The 217 rhythm statistics by name, or None with fewer than 5 windows of 2 s.
        pipeline_version: Identifies the front end's settings.
        model_version: Identifies the emotion model.
    """

    file: str | None
    speech: list[list[float]] = field(default_factory=list)
    segments: list[Segment] = field(default_factory=list)
    activation: float | None = None
    valence: float | None = None
    profile: dict[str, Spread] | None = field(default=None, repr=False)
    prosody: Prosody = field(default_factory=Prosody)
    conditions: Conditions = field(default_factory=Conditions)
    rhythm: dict[str, float] | None = field(default=None, repr=False)
    pipeline_version: str
    model_version: str

    def to_dict(self) -> dict[str, Any]:
        """Return the JSON object that `moodline analyze --json` writes."""
        return {"file": self.file} | asdict(self) | {"status": str(self.status)}


def analyze(
    source: Source,
    *,
    whole: bool = False,
    channel: int | None = None,
    front_end: FrontEnd = DEFAULT_FRONT_END,
    model: EmotionModel | Path | str | None = None,
) -> Analysis:
    """Analyse an audio file. A file that cannot be used gives a status, not an exception.

    Args:
        source: The file's path or its bytes, in any supported format, of at most 4 hours.
        whole: Treat the file as one segment, instead of detecting speech.
        channel: The participant's channel, counted from 0. It is required if two channels hold different talkers.
        front_end: The declipper and the speech detector.
        model: An emotion model or the path of one. The default is the shipped model.

    Returns:
        The recording's quality, speech spans, emotion, prosody and rhythm.

    Raises:
        MoodlineError: If `model` cannot be loaded.

    Example:
        >>> import moodline
        >>> call = moodline.analyze("call.m4a")
        >>> print(call.status, call.activation, call.valence)
    """
    model = model if isinstance(model, EmotionModel) else load_model(model)
    measures: dict[str, Any] = {}
    with limit_to_one_thread():
        try:
            with open_recording(source) as file:
                quality, call = prepare_call(file, front_end, channel=channel, whole=whole)
        except OSError as error:
            quality = Quality(Status.UNDECODABLE, f"The file cannot be read: {error.strerror}.")
            call = None
        if call is not None:
            measures = _measure_call(call, quality, model)
    name = None if isinstance(source, bytes) else os.fspath(source)
    return Analysis(
        **vars(quality), file=name, **measures, pipeline_version=front_end.version, model_version=model.version
    )


def open_recording(source: Source) -> BinaryIO:
    """Return a seekable binary file of source."""
    if isinstance(source, bytes):
        return io.BytesIO(source)
    if not Path(source).is_file():  # a pipe cannot be read twice
        return io.BytesIO(Path(source).read_bytes())
    file = io.FileIO(source)
    file.name = "recording"  # FFmpeg would guess the format from the real name.
    return io.BufferedReader(file)


def _measure_call(call: PreparedCall, quality: Quality, model: EmotionModel) -> dict[str, Any]:
    emotion = model.score_call(call.convert_to_seconds(call.segments), map(model.features, call.get_segment_audio()))
    prosody, conditions = measure_prosody(call, quality.snr_db)
    return {
        "speech": call.convert_to_seconds(call.speech),
        "segments": emotion.segments,
        "activation": emotion.profile["activation"].mean,
        "valence": emotion.profile["valence"].mean,
        "profile": emotion.profile,
        "prosody": prosody,
        "conditions": conditions,
        "rhythm": compute_call_rhythm(call),
    }
