"""Decodes audio files by their content, in blocks, preserving the time of every sample."""

from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from typing import BinaryIO

import av
import numpy as np

from moodline.audio import containers
from moodline.audio.parts import split_parts
from moodline.audio.status import Status, UnusableAudioError
from moodline.audio.tracks import UnreadablePartError, open_audio_track

MAX_SECONDS = 4 * 3600 + 1  # encoders pad a little
MAX_SAMPLES = MAX_SECONDS * 48_000 * 2
RATES = range(7000, 192_001)
MAX_CHANNELS = 8
BLOCK_SIZE = 1 << 16
LENGTH_PREFIXED_FORMATS = ("aiff", "au", "caf", "w64")
CHECK_LENGTH_AFTER_S = 600
MIN_GAP_S = 0.1
AMR_SILENCE_FRAME_BYTES = 7
TRUNCATED_MESSAGE = "The recording was cut short."
BAD_FORMAT_MESSAGE = "The file's sample format or channel layout is damaged."


class Decoder:
    """Decodes a seekable file any number of times. Its attributes describe the file after a full pass."""

    def __init__(self, file: BinaryIO) -> None:
        self.file = file
        self.rate = 0
        self.channels = 0
        self.samples = 0
        self.damage: str | None = None
        """What is missing from the file, if anything is."""

    def iterate_blocks(self) -> Iterator[np.ndarray]:
        """Yield float32 blocks of (channels, samples) at the file's own rate.

        Raise UnusableAudioError if the file cannot be decoded or exceeds a limit.
        """
        self.samples = 0
        for block in self._convert_frames():
            # Float files can hold NaN, infinity and values whose squares overflow.
            if not -1e10 < block.min() <= block.max() < 1e10:
                block = np.where(np.abs(block) < 1e10, block, np.float32(0))
            self.samples += block.shape[1]
            self._enforce_limit(self.samples / self.rate)
            yield block
        if not self.samples:
            raise UnusableAudioError(Status.UNDECODABLE, "The file has a header but no audio that can be decoded.")

    @cached_property
    def _parts(self) -> list[BinaryIO]:
        return split_parts(self.file)

    def _iterate_packets(self, stream: av.AudioStream) -> Iterator[av.Packet[av.AudioStream]]:
        try:
            yield from stream.container.demux(stream)  # type: ignore[attr-defined]
        except av.FFmpegError, OSError, ValueError, IndexError:
            self.damage = "The recording is damaged part-way; the rest could not be read."

    def _enforce_limit(self, seconds: float) -> None:
        if seconds > MAX_SECONDS:
            raise UnusableAudioError(Status.TOO_LONG, "The recording is longer than 4 hours.")
        if seconds * self.rate * self.channels > MAX_SAMPLES:
            raise UnusableAudioError(Status.TOO_LONG, "The recording holds more samples than 4 hours of 48 kHz stereo.")

    def _enforce_packet_limit(self) -> None:
        """Check the length by summing packets, which is reliable unlike a header, and faster than decoding."""
        position = self.file.tell()
        seconds = 0.0
        for part in split_parts(self.file):
            with suppress(UnreadablePartError), open_audio_track(part) as stream:
                tick_s = float(stream.time_base or 0)
                for packet in self._iterate_packets(stream):
                    seconds += (packet.duration or 0) * tick_s
                    self._enforce_limit(seconds)
        self.file.seek(position)

    def _iterate_frames(self) -> Iterator[av.AudioFrame | float]:
        """Yield decoded frames, and between them the length in seconds of any gap."""
        errors = []
        for part in self._parts:
            try:
                with open_audio_track(part) as stream:
                    yield from self._decode_track(stream, part)
            except UnreadablePartError as error:
                errors.append(error)
            else:
                if containers.is_truncated(part):
                    self.damage = TRUNCATED_MESSAGE
        if len(errors) == len(self._parts):
            raise errors[0]
        if errors:
            self.damage = f"The file is {len(self._parts)} files joined end to end, and {len(errors)} cannot be read."

    def _decode_track(self, stream: av.AudioStream, part: BinaryIO) -> Iterator[av.AudioFrame | float]:
        tick_s = float(stream.time_base or 0)
        codec = stream.codec_context.name
        format_name = stream.container.format.name
        is_mp4 = format_name.startswith("mov")
        next_pts = None
        lost_s = 0.0
        has_last_failed = False
        last_packet = None
        for packet in self._iterate_packets(stream):
            pts = packet.pts
            ticks = packet.duration or 0
            last_packet = packet if packet.size else last_packet
            if pts is not None:
                if next_pts is not None and (pts - next_pts) * tick_s > MIN_GAP_S:
                    yield (pts - next_pts) * tick_s
                next_pts = pts + ticks if ticks else None
            if codec.startswith("amr") and 0 < packet.size <= AMR_SILENCE_FRAME_BYTES:
                # Comfort-noise and no-data frames are pauses. FFmpeg would extrapolate speech into them.
                yield ticks * tick_s
                continue
            if is_mp4 and packet.has_sidedata("skip_samples"):
                _keep_end_padding(packet)
            try:
                yield from stream.codec_context.decode(packet)
                has_last_failed &= not packet.size
            except av.FFmpegError:
                lost_s += ticks * tick_s
                has_last_failed = not codec.startswith(("pcm", "adpcm", "gsm"))
                yield ticks * tick_s
        if lost_s > MIN_GAP_S:
            self.damage = f"{lost_s:.1f} s of the recording are damaged and were left silent."
        if codec == "mp3float" and last_packet:
            has_last_failed = containers.is_truncated_mp3_frame(
                bytes(last_packet), (last_packet.duration or 0) * tick_s
            )
        if has_last_failed or self._is_truncated(stream, (next_pts or 0) * tick_s):
            self.damage = TRUNCATED_MESSAGE
        if last_packet and _has_audio_after(last_packet, part, format_name):
            self.damage = "The file goes on after the length in its header, and the rest could not be read."

    def _is_truncated(self, stream: av.AudioStream, end_s: float) -> bool:
        container = stream.container
        declares_length = container.format.name.startswith(("flac", "mov", "matroska", "caf", "aiff"))
        if not declares_length or not end_s:
            return False
        if stream.duration and stream.time_base:
            return stream.duration * stream.time_base > end_s + 0.25
        return len(container.streams) == 1 and (container.duration or 0) / av.time_base > end_s + 0.25  # type: ignore[attr-defined]

    def _convert_frames(self) -> Iterator[np.ndarray]:
        converter = None
        current_format = None
        seconds = 0.0
        is_length_checked = bool(self.rate)
        for frame in self._iterate_frames():
            if isinstance(frame, float):
                if converter is not None and frame > 0:
                    seconds += frame
                    self._enforce_limit(seconds)
                    yield from converter.flush_frames()
                    yield from self._generate_silence(frame)
                    converter = _Converter(None, self.rate)
                elif frame > 0:
                    seconds += frame
                continue
            frame_format = (frame.sample_rate, frame.layout.nb_channels, frame.format.name)
            if frame_format != current_format:
                current_format = frame_format
                self._accept_samples(frame)
                yield from self._generate_silence(seconds) if converter is None else converter.flush_frames()
                converter = _Converter(frame.layout, self.rate)
            assert converter is not None
            frame.pts = None
            seconds += frame.samples / frame.sample_rate
            if seconds > CHECK_LENGTH_AFTER_S and not is_length_checked:
                is_length_checked = True
                self._enforce_packet_limit()
            yield from converter.add_frame(frame)
        if converter is not None:
            yield from converter.flush_frames()

    def _accept_samples(self, frame: av.AudioFrame) -> None:
        rate = frame.sample_rate
        channels = frame.layout.nb_channels
        if rate not in RATES or not 0 < channels <= MAX_CHANNELS:
            raise UnusableAudioError(
                Status.UNDECODABLE,
                f"{channels} channels at {rate} Hz: the limits are {MAX_CHANNELS} channels and 7 to 192 kHz.",
            )
        if self.channels not in (0, channels):
            raise UnusableAudioError(Status.UNDECODABLE, "The number of channels changes part-way through the file.")
        self.rate = self.rate or rate
        self.channels = channels

    def _generate_silence(self, seconds: float) -> Iterator[np.ndarray]:
        self._enforce_limit(seconds)
        samples = round(seconds * self.rate)
        for start in range(0, samples, BLOCK_SIZE):
            yield np.zeros((self.channels, min(BLOCK_SIZE, samples - start)), np.float32)


def _has_audio_after(packet: av.Packet[av.AudioStream], part: BinaryIO, format_name: str) -> bool:
    if format_name not in LENGTH_PREFIXED_FORMATS or packet.pos is None:
        return False
    return containers.has_trailing_audio(part, packet.pos + packet.size)


def _keep_end_padding(packet: av.Packet[av.AudioStream]) -> None:
    """Stop FFmpeg from trimming an MP4's last packet to its edit list.

    Only some FFmpeg releases trim it, and one pipeline version must decode a file to the same samples under all.
    """
    side_data = packet.get_sidedata("skip_samples")
    content = bytes(side_data)
    side_data.update(content[:4] + bytes(4) + content[8:])  # bytes 4 to 7 count the samples to drop from the end
    packet.set_sidedata(side_data)


class _Converter:
    """Converts frames to float blocks. It buffers them, since a short frame costs as much as a long one."""

    def __init__(self, layout: av.AudioLayout | None, rate: int) -> None:
        self.fifo = av.AudioFifo()
        self.resampler = av.AudioResampler("fltp", layout, rate, BLOCK_SIZE)
        self.samples = 0

    def add_frame(self, frame: av.AudioFrame) -> list[np.ndarray]:
        try:
            self.fifo.write(frame)
        except ValueError as error:
            raise UnusableAudioError(Status.UNDECODABLE, BAD_FORMAT_MESSAGE) from error
        self.samples += frame.samples
        return self._convert_buffer() if self.samples >= BLOCK_SIZE else []

    def flush_frames(self) -> list[np.ndarray]:
        return self._convert_buffer(None)

    def _convert_buffer(self, *flush_marker: None) -> list[np.ndarray]:
        try:
            frames = [self.fifo.read()] if self.samples else []
            self.samples = 0
            return [
                block.to_ndarray() for frame in (*frames, *flush_marker) for block in self.resampler.resample(frame)
            ]
        except (av.FFmpegError, ValueError) as error:
            raise UnusableAudioError(Status.UNDECODABLE, BAD_FORMAT_MESSAGE) from error
