"""Cuts batches from a corpus that is held on the training device, and computes their spectrograms."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from moodline.audio import FRAME, RATE
from moodline.features.whisper_mel import FILTERS, WINDOW_LENGTH
from scripts.training.channel_simulation import compute_speech_rms

DEVICE = torch.device("cuda" if torch.cuda.is_available() else "cpu")
MEL_FILTERS = torch.from_numpy(FILTERS).to(DEVICE)
PEAK_SPEECH_RMS = 0.18  # The usual result of `compute_speech_rms` on the front end's output.
TAP_COUNT = 8
PHASE_COUNT = 128
_TAP_DISTANCES = torch.arange(TAP_COUNT) - TAP_COUNT // 2 + 1 - torch.arange(PHASE_COUNT)[:, None] / PHASE_COUNT
LANCZOS_KERNELS = (torch.sinc(_TAP_DISTANCES) * torch.sinc(_TAP_DISTANCES / (TAP_COUNT // 2))).to(DEVICE)


class SpeechStream:
    """Hold clips end to end, each at the common level and followed by a random gap."""

    def __init__(self, clips: Sequence[np.ndarray], gap_range_s: tuple[float, float], level_sd_db: float = 0) -> None:
        rng = np.random.default_rng(0)
        lengths = np.array([len(clip) for clip in clips])
        gaps = np.exp(rng.uniform(np.log(gap_range_s[0]), np.log(gap_range_s[1]), len(clips))) * RATE
        strides = ((lengths + gaps) // FRAME + 1).astype(int) * FRAME
        starts = np.cumsum(strides) - strides
        samples = torch.zeros(int(strides.sum()))
        for start, clip in zip(starts, clips, strict=True):
            clip_samples = torch.from_numpy(clip)
            gain = PEAK_SPEECH_RMS * 10 ** (rng.normal(0, level_sd_db) / 20) / compute_speech_rms(clip_samples[None])
            samples[start : start + len(clip)] = clip_samples * gain[0]
        self.samples = samples.to(DEVICE)
        self.starts = torch.from_numpy(starts).to(DEVICE)
        self.ends = torch.from_numpy(starts + lengths).to(DEVICE)

    def read_samples(self, positions: Tensor) -> Tensor:
        """Return the stream at fractional float64 sample positions, by Lanczos interpolation. It wraps around."""
        windows = self.samples.unfold(0, TAP_COUNT, 1)
        first_taps = (positions.long() - TAP_COUNT // 2 + 1) % len(windows)
        phases = (positions * PHASE_COUNT).long() % PHASE_COUNT
        return (windows[first_taps] * LANCZOS_KERNELS[phases]).sum(-1)

    def draw_positions(self, speeds: Tensor, frame_count: int) -> Tensor:
        """Return the (rows, samples) positions of random excerpts that play at the (rows, 1) speeds."""
        starts = torch.randint(len(self.samples), speeds.shape, device=DEVICE)
        return starts + speeds.double() * torch.arange(frame_count * FRAME, device=DEVICE)


def draw_uniform(row_count: int, low: float, high: float) -> Tensor:
    """Return (row_count, 1) values between low and high."""
    return low + (high - low) * torch.rand(row_count, 1, device=DEVICE)


def compute_mel_batch(samples: Tensor) -> Tensor:
    """Return `compute_whisper_mel` of each row of samples, as (rows, frames, bands)."""
    window = torch.hann_window(WINDOW_LENGTH, device=DEVICE)
    spectrum = torch.stft(samples, WINDOW_LENGTH, FRAME, window=window, pad_mode="constant", return_complex=True)
    power = spectrum.real**2 + spectrum.imag**2
    return (power[..., :-1].transpose(1, 2) @ MEL_FILTERS).clamp(min=1e-10).log10()


def use_mixed_precision() -> torch.autocast:
    """Return a context that computes in bfloat16 on a GPU."""
    return torch.autocast(DEVICE.type, torch.bfloat16, enabled=DEVICE.type == "cuda")


class ScheduledOptimiser:
    """Run AdamW with a linear warm-up and decay over step_count steps."""

    def __init__(self, module: torch.nn.Module, learning_rate: float, step_count: int) -> None:
        self.parameters = list(module.parameters())
        self.optimiser = torch.optim.AdamW(self.parameters, learning_rate, (0.9, 0.98), weight_decay=0.02, fused=True)
        self.schedule = torch.optim.lr_scheduler.LambdaLR(
            self.optimiser, lambda step: min(15 * (step + 1) / step_count, 1) * (1 - step / step_count)
        )

    def minimise_loss(self, loss: Tensor) -> None:
        """Take one step down the gradient of loss."""
        self.optimiser.zero_grad()
        loss.backward()
        torch.nn.utils.clip_grad_norm_(self.parameters, 1.0)
        self.optimiser.step()
        self.schedule.step()
