"""Writes samples as a file in memory, to simulate what recorders and codecs do to speech."""

import io

import av
import numpy as np

from moodline.audio import RATE

CONTAINERS = {"libopus": "ogg", "aac": "ipod", "libmp3lame": "mp3", "flac": "flac"}


def encode_audio(samples: np.ndarray, codec: str = "pcm_s16le", bit_rate: int | None = None, rate: int = RATE) -> bytes:
    """Return samples as a file of codec. samples is (samples,) or (channels, samples), with full scale at 1."""
    planes = np.ascontiguousarray(np.atleast_2d(samples), np.float32)
    layout = "mono" if len(planes) == 1 else "stereo"
    content = io.BytesIO()
    with av.open(content, "w", CONTAINERS.get(codec, "wav"), container_options={"fflags": "bitexact"}) as container:
        stream = container.add_stream(codec, rate, layout=layout)
        assert isinstance(stream, av.AudioStream)
        if bit_rate:
            stream.codec_context.bit_rate = bit_rate
        frame = av.AudioFrame.from_ndarray(planes, "fltp", layout)
        frame.sample_rate = rate
        frame.pts = 0
        container.mux([*stream.encode(frame), *stream.encode(None)])
    return content.getvalue()
