"""Build the published analysis pipeline from off-the-shelf libraries, as a baseline for speed."""

import io
from collections.abc import Callable

import emd
import kaldi_native_fbank as kaldi
import numpy as np
import silero_vad
import soundfile
import torch

from benchmarks.stock_rhythm import compute_stock_measures
from moodline.audio import RATE
from moodline.emotion.training.networks import ConvPool

ENSEMBLE_SIZE = 30
MEL_BAND_COUNT = 40
RHYTHM_WINDOW_SAMPLES = 2 * RATE
RHYTHM_HOP_SAMPLES = RATE
INT16_SCALE = 32_768


def build_stages(wav_content: bytes) -> list[Callable[[], object]]:
    """Return the front end, rhythm and emotion stages for an 8 kHz WAV file, as functions to time separately.

    The segments are computed once in advance. The networks are untrained, which does not affect their cost.
    """
    torch.set_num_threads(1)
    detector = silero_vad.load_silero_vad(onnx=True)
    networks = [ConvPool(MEL_BAND_COUNT, 2, 200, 4).eval() for _ in range(ENSEMBLE_SIZE)]

    def extract_segments() -> list[np.ndarray]:
        samples, _ = soundfile.read(io.BytesIO(wav_content), dtype="float32")
        spans = silero_vad.get_speech_timestamps(
            torch.from_numpy(samples),
            detector,
            sampling_rate=RATE,
            min_silence_duration_ms=700,
            max_speech_duration_s=30,
        )
        return [samples[span["start"] : span["end"]] for span in spans]

    segments = extract_segments()

    def compute_rhythm() -> list[list[float]]:
        measures = []
        for segment in segments:
            for start in range(0, len(segment) - RHYTHM_WINDOW_SAMPLES + 1, RHYTHM_HOP_SAMPLES):
                window = segment[start : start + RHYTHM_WINDOW_SAMPLES]
                measures.append(compute_stock_measures(window, _compute_emd_modes))
        return measures

    def predict_emotion() -> list[torch.Tensor]:
        predictions = []
        with torch.inference_mode():
            for segment in segments:
                features = _compute_filter_bank(segment)
                predictions += [network([features]) for network in networks]
        return predictions

    return [extract_segments, compute_rhythm, predict_emotion]


def _compute_emd_modes(envelope: np.ndarray) -> list[np.ndarray]:
    """Return the first two intrinsic mode functions from the `emd` package."""
    modes = emd.sift.sift(envelope, max_imfs=2)
    return list(modes.T[:2])


def _compute_filter_bank(samples: np.ndarray) -> torch.Tensor:
    """Return log mel energies of shape (frame_count, MEL_BAND_COUNT)."""
    options = kaldi.FbankOptions()
    options.frame_opts.samp_freq = RATE
    options.frame_opts.dither = 0
    options.mel_opts.num_bins = MEL_BAND_COUNT
    filter_bank = kaldi.OnlineFbank(options)
    filter_bank.accept_waveform(RATE, (samples * INT16_SCALE).tolist())
    filter_bank.input_finished()
    frames = [filter_bank.get_frame(index) for index in range(filter_bank.num_frames_ready)]
    return torch.from_numpy(np.array(frames))
