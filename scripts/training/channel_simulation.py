"""Passes batches of speech through random rooms, noises and devices, on any torch device.

Every parameter is drawn for each row, from ranges that are wider than those of the cohort simulators.
"""

import math
from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn import functional

from moodline.audio import RATE
from moodline.features.conditions import MAX_CLARITY_DB

RESPONSE_LENGTH = RATE
EARLY_LENGTH = RATE // 20  # Clarity compares the first 50 ms of a room's response with the rest.
MIN_CUTOFF_HZ = 50
NYQUIST_HZ = RATE // 2
LEVEL_WINDOW_LENGTH = 200
BABBLE_VOICE_COUNT = 7


@dataclass(frozen=True)
class SimulatedBatch:
    """Degraded (rows, samples) audio, and the (rows, 1) parameters that produced it."""

    samples: Tensor
    clarity_db: Tensor
    low_cutoff_hz: Tensor
    high_cutoff_hz: Tensor
    noise_suppression: Tensor
    """0 for none, up to 1 for the strongest."""
    compression: Tensor
    """1 minus the reciprocal of the compressor's ratio."""


Effect = dict[str, Tensor]
"""The fields of SimulatedBatch that an effect changes, for the rows that it was applied to."""


def compute_speech_rms(samples: Tensor) -> Tensor:
    """Return the (rows, 1) level of (rows, samples). Frames are weighted by their power, so pauses do not lower it."""
    power = functional.avg_pool1d(samples[:, None] ** 2, LEVEL_WINDOW_LENGTH)[:, 0] + 1e-12
    return ((power**2).sum(1, keepdim=True) / power.sum(1, keepdim=True)).sqrt()


class ChannelSimulator:
    """Degrades speech. recorded_noise is a concatenation of sounds without speech, and may be empty."""

    def __init__(self, recorded_noise: Tensor, seed: int) -> None:
        self.recorded_noise = recorded_noise
        self.device = recorded_noise.device
        self.generator = torch.Generator(self.device).manual_seed(seed)

    def degrade_speech(self, samples: Tensor, clean_share: float = 0.0) -> SimulatedBatch:
        """Degrade (rows, samples) at 8 kHz, keeping each row's level. About clean_share of the rows get no effect."""
        level = compute_speech_rms(samples)
        is_degraded = self._draw_uniform(samples, 0, 1) >= clean_share
        row_count = len(samples)
        batch = SimulatedBatch(
            samples / level,
            *(samples.new_full((row_count, 1), value) for value in (MAX_CLARITY_DB, MIN_CUTOFF_HZ, NYQUIST_HZ, 0, 0)),
        )
        effects = (
            (self._add_reverberation, 0.35),
            (self._add_echo, 0.06),
            (self._add_noise, 0.6),
            (self._add_noise_floor, None),
            (self._apply_equaliser, 0.7),
            (self._apply_high_pass, 0.4),
            (self._apply_low_pass, 0.4),
            (self._suppress_noise, 0.3),
            (self._compress_dynamics, 0.25),
            (self._clip_peaks, 0.2),
        )
        for apply_effect, probability in effects:
            is_chosen = is_degraded & (self._draw_uniform(samples, 0, 1) < probability) if probability else level > 0
            rows = is_chosen[:, 0].nonzero()[:, 0]
            if len(rows):
                for name, values in apply_effect(batch.samples[rows]).items():
                    getattr(batch, name)[rows] = values
        batch.samples.mul_(level / compute_speech_rms(batch.samples))
        return batch

    def _draw_uniform(self, samples: Tensor, low: float, high: float, column_count: int = 1) -> Tensor:
        """Return (rows of samples, column_count) values between low and high."""
        return low + (high - low) * torch.rand(len(samples), column_count, generator=self.generator, device=self.device)

    def _draw_normal(self, samples: Tensor, column_count: int) -> Tensor:
        return torch.randn(len(samples), column_count, generator=self.generator, device=self.device)

    def _draw_curve(self, samples: Tensor, knot_count: int, length: int) -> Tensor:
        """Return (rows, length) lines through knot_count standard normal values."""
        knots = self._draw_normal(samples, knot_count)[:, None]
        return functional.interpolate(knots, length, mode="linear", align_corners=True)[:, 0]

    def _get_frequencies_hz(self, samples: Tensor) -> Tensor:
        return torch.fft.rfftfreq(samples.shape[1], 1 / RATE, device=self.device).clamp(min=30)

    def _draw_frequency_response_db(self, samples: Tensor, sd_db: float, slopes_db: tuple[float, float]) -> Tensor:
        """Return a gain for each FFT bin: a slope per octave within slopes_db, plus a random curve."""
        octaves = torch.log2(self._get_frequencies_hz(samples) / 600)
        positions = (255 * (octaves - octaves[0]) / (octaves[-1] - octaves[0])).long()
        return sd_db * self._draw_curve(samples, 10, 256)[:, positions] + octaves * self._draw_uniform(
            samples, *slopes_db
        )

    def _add_reverberation(self, samples: Tensor) -> Effect:
        times_s = torch.arange(RESPONSE_LENGTH, device=self.device) / RATE
        decay = 10 ** (-3 * times_s / self._draw_uniform(samples, 0.1, 1.0))
        # Reflections become denser with time, at a rate that depends on the size of the room.
        density = (times_s / self._draw_uniform(samples, 0.001, 0.08)).square().clamp(0.02, 1)
        is_reflection = self._draw_uniform(samples, 0, 1, RESPONSE_LENGTH) < density
        response = self._draw_normal(samples, RESPONSE_LENGTH) * is_reflection / density.sqrt() * decay
        response = _filter_samples(response, self._draw_frequency_response_db(response, 2, (-2.5, 1)))
        response = response * (times_s > self._draw_uniform(samples, 0.001, 0.015))
        gain = 10 ** (self._draw_uniform(samples, -15, 6) / 20)
        response = functional.normalize(response, dim=1) * gain
        response[:, 0] = 1
        early_energy = response[:, :EARLY_LENGTH].square().sum(1, keepdim=True)
        late_energy = response[:, EARLY_LENGTH:].square().sum(1, keepdim=True)
        clarity_db = (10 * torch.log10(early_energy / late_energy)).clamp(max=MAX_CLARITY_DB)
        fft_length = samples.shape[1] + RESPONSE_LENGTH
        spectrum = torch.fft.rfft(samples, fft_length) * torch.fft.rfft(response, fft_length)
        reverberant = torch.fft.irfft(spectrum, fft_length)[:, : samples.shape[1]]
        return {"samples": reverberant / compute_speech_rms(reverberant), "clarity_db": clarity_db}

    def _add_echo(self, samples: Tensor) -> Effect:
        delays = (self._draw_uniform(samples, 0.05, 0.4) * RATE).long()
        positions = torch.arange(samples.shape[1], device=self.device) - delays
        echo = samples.gather(1, positions.clamp(min=0)) * (positions >= 0)
        return {"samples": samples + echo * 10 ** (self._draw_uniform(samples, -28, -12) / 20)}

    def _add_noise(self, samples: Tensor) -> Effect:
        """Add coloured noise, gusts, babble or a recorded sound."""
        length = samples.shape[1]
        white_noise = self._draw_normal(samples, length)
        noise = _filter_samples(white_noise, self._draw_frequency_response_db(samples, 4, (-8, 2)))
        kind = self._draw_uniform(samples, 0, 1)
        gusts = noise * 10 ** (6 * self._draw_curve(samples, 2 + 3 * length // RATE, length) / 20)
        noise = torch.where(kind < 0.12, gusts, noise)
        if len(samples) > BABBLE_VOICE_COUNT:
            babble = torch.stack(
                [samples.roll((1 + row, 2_311 * row), (0, 1)) for row in range(BABBLE_VOICE_COUNT)]
            ).sum(0)
            noise = torch.where((kind >= 0.12) & (kind < 0.22), babble, noise)
        if len(self.recorded_noise):
            starts = (self._draw_uniform(samples, 0, 1) * len(self.recorded_noise)).long()
            positions = (starts + torch.arange(length, device=self.device)) % len(self.recorded_noise)
            noise = torch.where(kind > 0.72, self.recorded_noise[positions], noise)
        noise_gain = 10 ** (-self._draw_uniform(samples, 5, 32) / 20)
        return {"samples": samples + noise / compute_speech_rms(noise) * noise_gain}

    def _add_noise_floor(self, samples: Tensor) -> Effect:
        gain = 10 ** (-self._draw_uniform(samples, 40, 75) / 20)
        return {"samples": samples + gain * self._draw_normal(samples, samples.shape[1])}

    def _apply_equaliser(self, samples: Tensor) -> Effect:
        return {"samples": _filter_samples(samples, self._draw_frequency_response_db(samples, 3.5, (-3, 3)))}

    def _apply_high_pass(self, samples: Tensor) -> Effect:
        cutoff_hz = self._draw_uniform(samples, 80, 650)
        loss = (cutoff_hz / self._get_frequencies_hz(samples)) ** self._draw_uniform(samples, 3, 12)
        return {"samples": _filter_samples(samples, _convert_loss_to_gains_db(loss)), "low_cutoff_hz": cutoff_hz}

    def _apply_low_pass(self, samples: Tensor) -> Effect:
        frequencies_hz = self._get_frequencies_hz(samples)
        cutoff_hz = self._draw_uniform(samples, 1800, NYQUIST_HZ)
        loss = (frequencies_hz / cutoff_hz) ** self._draw_uniform(samples, 6, 40)
        # The bilinear transform puts a digital low-pass filter's zeros at the Nyquist frequency.
        loss = loss / (1.001 - frequencies_hz / NYQUIST_HZ) ** (6 * (frequencies_hz > cutoff_hz))
        return {"samples": _filter_samples(samples, _convert_loss_to_gains_db(loss)), "high_cutoff_hz": cutoff_hz}

    def _suppress_noise(self, samples: Tensor) -> Effect:
        """Apply a spectral gain between magnitude subtraction and a Wiener filter."""
        window = torch.hann_window(256, device=self.device)
        spectrum = torch.stft(samples, 256, 128, window=window, pad_mode="constant", return_complex=True)
        power = spectrum.real**2 + spectrum.imag**2 + 1e-12
        smoothed_power = functional.avg_pool2d(power[:, None], 5, 1, 2, count_include_pad=False)[:, 0]
        background = smoothed_power[..., ::2].kthvalue(1 + power.shape[2] // 14, dim=2, keepdim=True).values
        estimate = torch.lerp(power, smoothed_power, self._draw_uniform(samples, -0.6, 0.8).clamp(min=0)[..., None])
        noise_share = background * self._draw_uniform(samples, 1.5, 8)[..., None] / estimate
        strength = self._draw_uniform(samples, 0.25, 1)
        gain = (1 - noise_share).clamp(min=0) ** self._draw_uniform(samples, 0.5, 1.5)[..., None]
        gain = torch.maximum(gain, 10 ** (-40 * strength[..., None] / 20))
        suppressed = torch.istft(spectrum * gain, 256, 128, window=window, length=samples.shape[1])
        return {"samples": suppressed, "noise_suppression": strength}

    def _compress_dynamics(self, samples: Tensor) -> Effect:
        normalized = samples / compute_speech_rms(samples)
        time_constant_s = 0.003 * 30 ** self._draw_uniform(samples, 0, 1)
        frequencies_hz = torch.fft.rfftfreq(samples.shape[1], 1 / RATE, device=self.device)
        smoothing = torch.exp(-2 * (math.pi * time_constant_s * frequencies_hz) ** 2)
        power = torch.fft.irfft(torch.fft.rfft(normalized**2) * smoothing, samples.shape[1])
        threshold = 10 ** (-self._draw_uniform(samples, 8, 30) / 10)
        compression = self._draw_uniform(samples, 0.2, 0.75)
        return {
            "samples": normalized * torch.maximum(power, threshold) ** (-compression / 2),
            "compression": compression,
        }

    def _clip_peaks(self, samples: Tensor) -> Effect:
        normalized = samples / compute_speech_rms(samples) / self._draw_uniform(samples, 0.6, 2.5)
        clipped = torch.lerp(normalized.clamp(-1, 1), normalized.tanh(), self._draw_uniform(samples, 0, 1).round())
        # The front end's declipper restores a part of the peaks.
        restored = torch.lerp(clipped, normalized, self._draw_uniform(samples, -0.4, 0.6).clamp(min=0))
        return {"samples": restored}


def _filter_samples(samples: Tensor, gains_db: Tensor) -> Tensor:
    return torch.fft.irfft(torch.fft.rfft(samples) * 10 ** (gains_db / 20), samples.shape[1])


def _convert_loss_to_gains_db(loss: Tensor) -> Tensor:
    return (-10 * torch.log10(1 + loss)).clamp(min=-90)
