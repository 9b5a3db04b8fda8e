"""Opens the one audio track of a file."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import BinaryIO

import av
from av.container import InputContainer

from moodline.audio import containers
from moodline.audio.status import Status, UnusableAudioError

# No playlist or concatenating demuxer: a file must not make FFmpeg open other files or URLs.
DEMUXERS = "aac,ac3,aiff,amr,asf,au,caf,flac,matroska,mov,mp3,nistsphere,ogg,w64,wav,wv"


class UnreadablePartError(UnusableAudioError):
    """A file, or one of several that were joined, that cannot be opened."""

    def __init__(self, message: str) -> None:
        super().__init__(Status.UNDECODABLE, message)


def open_container(file: BinaryIO) -> InputContainer:
    """Open file by its content, or raise UnreadablePart."""
    options = {"format_whitelist": DEMUXERS}
    if containers.has_stale_wav_length(file):
        options["ignore_length"] = "1"
    file.seek(0)
    try:
        return av.open(file, "r", container_options=options)
    except (av.FFmpegError, OSError, ValueError) as error:
        raise UnreadablePartError(containers.describe_unreadable_file(file)) from error


@contextmanager
def open_audio_track(file: BinaryIO) -> Iterator[av.AudioStream]:
    """Yield the only audio track that has a decoder, or raise UnreadablePart.

    An iPhone's spatial memo has an ordinary track beside one in Apple's own codec, which is ignored.
    """
    if containers.is_big_endian_float_wav(file):
        raise UnreadablePartError("Big-endian float WAV is not supported; save it little-endian.")
    with open_container(file) as container:
        tracks = [track for track in container.streams.audio if track.codec_context is not None]
        ordinary_tracks = [track for track in tracks if "apac" not in track.codec_context.name]
        if not ordinary_tracks:
            raise UnreadablePartError("The file has no audio track in a known codec.")
        if len(ordinary_tracks) > 1:
            raise UnreadablePartError(
                f"The file has {len(ordinary_tracks)} audio tracks; save the participant's alone."
            )
        ordinary_tracks[0].codec_context.thread_count = 1
        yield ordinary_tracks[0]


def has_video(file: BinaryIO) -> bool:
    """Return whether file has a video track other than cover art. An unreadable file has none."""
    try:
        with open_container(file) as container:
            return any(av.stream.Disposition.attached_pic not in track.disposition for track in container.streams.video)
    except UnreadablePartError:
        return False
