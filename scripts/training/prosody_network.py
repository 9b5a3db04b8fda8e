"""Trains the network that finds speech and syllables in degraded audio, and estimates the recording conditions.

Its targets come from the speech before it is degraded, so a room or a noise does not move a boundary or a count.
"""

import math
from collections.abc import Sequence

import numpy as np
import torch
from scipy.ndimage import uniform_filter1d
from torch import Tensor, nn
from torch.nn import functional

from moodline.audio import FRAME, RATE
from moodline.audio.level import compute_frame_power
from moodline.audio.speech.silero import STEP, compute_speech_probability
from moodline.audio.speech.spans import convert_mask_to_spans, convert_spans_to_mask, merge_close_spans
from moodline.features.conditions import CONDITION_SCALES
from moodline.features.speech_frames import SYLLABLE_SCALE
from moodline.features.whisper_mel import BANDS
from scripts.training.batches import (
    DEVICE,
    ScheduledOptimiser,
    SpeechStream,
    compute_mel_batch,
    draw_uniform,
    use_mixed_precision,
)
from scripts.training.channel_simulation import ChannelSimulator, SimulatedBatch
from scripts.training.corpora import Utterance

WIDTH = 128
DILATIONS = (1, 2, 4, 8, 1, 2)
FLOOR = -6.5  # About 55 dB under the strongest bands of speech.
EXAMPLE_FRAMES = 800
CONDITION_COUNT = len(CONDITION_SCALES)
SPEECH_RANGE_DB = 30
CLOSURE_FRAMES = 14
MAX_LOG_SPEED = 0.18
MAX_WRONG_LOG_SPEED = 0.8
WRONG_SPEED_SHARE = 0.12
MAX_LOG_TEMPO = 0.3
MAX_CLIPS_PER_EXAMPLE = 32


class ProsodyNetwork(nn.Module):
    """Map (rows, frames, bands) log10 mel powers to (rows, frames / 2, 2 + CONDITION_COUNT) by dilated convolutions."""

    def __init__(self) -> None:
        super().__init__()
        self.input = nn.Conv1d(BANDS, WIDTH, 4, 2, 1)
        self.blocks = nn.ModuleList(
            nn.Sequential(
                nn.Conv1d(WIDTH, WIDTH, 3, padding=dilation, dilation=dilation), nn.BatchNorm1d(WIDTH), nn.ReLU()
            )
            for dilation in DILATIONS
        )
        self.output = nn.Conv1d(WIDTH, 2 + CONDITION_COUNT, 1)
        nn.init.normal_(self.output.weight, std=0.005)

    def forward(self, mel: Tensor) -> Tensor:
        """Return each 20 ms step's logit of speech, its syllables before softplus, and the encoded conditions."""
        hidden = self.input((mel.clamp(min=FLOOR).transpose(1, 2) + 3) / 2).relu()
        for block in self.blocks:
            hidden = hidden + block(hidden)
        return self.output(hidden).transpose(1, 2)


def label_speech(samples: np.ndarray) -> np.ndarray:
    """Return whether each 10 ms of a clean utterance is speech: near Silero's detections, and loud enough."""
    power = uniform_filter1d(compute_frame_power(samples), 2) + 1e-12
    level = float((power**2).sum() / power.sum())
    probability = compute_speech_probability(np.pad(samples, RATE // 4), 0.05 / math.sqrt(level))
    times = (np.arange(len(probability)) + 0.5) * STEP / FRAME - RATE // 4 / FRAME
    frames = np.arange(len(power))
    is_detected = np.max([np.interp(frames + lag, times, probability) for lag in (2, 5, 9)], axis=0) > 0.3
    threshold = np.clip(4 * np.percentile(power, 5), level * 10 ** (-SPEECH_RANGE_DB / 10), level / 60)
    spans = merge_close_spans(convert_mask_to_spans(is_detected & (power > threshold)), CLOSURE_FRAMES)
    return convert_spans_to_mask(spans[spans[:, 1] - spans[:, 0] >= 5], len(power))


class LabelledStream(SpeechStream):
    """Add each frame's speech label and each utterance's syllable count to a stream."""

    def __init__(self, utterances: Sequence[Utterance], speech_masks: Sequence[np.ndarray]) -> None:
        super().__init__([utterance.samples for utterance in utterances], (0.05, 1.6), level_sd_db=2.5)
        is_speech = np.zeros(len(self.samples) // FRAME, np.float32)
        for start, mask in zip((self.starts // FRAME).tolist(), speech_masks, strict=True):
            is_speech[start : start + len(mask)] = mask
        self.is_speech = torch.from_numpy(is_speech).to(DEVICE)
        self.syllable_counts = torch.tensor([utterance.syllable_count for utterance in utterances], device=DEVICE)
        self.boundaries = (self.ends[:-1] + self.starts[1:]).double() / 2

    def compute_count_loss(self, syllables: Tensor, positions: Tensor, is_counted: Tensor) -> Tensor:
        """Return the error of the summed (2, rows, steps) syllables, over the utterances that are whole in a row."""
        clip_indexes = torch.bucketize(positions.contiguous(), self.boundaries)
        first_indexes = clip_indexes[:, :1]
        slots = (clip_indexes - first_indexes).clamp(max=MAX_CLIPS_PER_EXAMPLE - 1).expand_as(syllables)
        totals = syllables.new_zeros(*syllables.shape[:2], MAX_CLIPS_PER_EXAMPLE).scatter_add(2, slots, syllables)
        slot_clips = (first_indexes + torch.arange(MAX_CLIPS_PER_EXAMPLE, device=DEVICE)).clamp(max=len(self.ends) - 1)
        is_whole = (self.starts[slot_clips] >= positions[:, :1]) & (self.ends[slot_clips] <= positions[:, -1:])
        weights = is_whole & is_counted & (slot_clips < len(self.ends) - 1)
        counts = self.syllable_counts[slot_clips].clamp(min=1)
        errors = functional.smooth_l1_loss(
            (totals - counts) / counts.sqrt(), torch.zeros_like(totals), reduction="none", beta=0.4
        )
        return (errors * weights).sum() / (2 * weights.sum() + 1)


def _encode_conditions(batch: SimulatedBatch, log_speeds: Tensor) -> Tensor:
    """Return (rows, CONDITION_COUNT) targets, which `moodline.features.conditions` decodes."""
    columns = (batch.clarity_db, batch.low_cutoff_hz, batch.high_cutoff_hz, batch.noise_suppression, batch.compression)
    return torch.cat([*columns, log_speeds], 1) / log_speeds.new_tensor(CONDITION_SCALES)


def compute_batch_loss(
    network: ProsodyNetwork, stream: LabelledStream, simulator: ChannelSimulator, batch_size: int, tempo: float
) -> Tensor:
    """Return the loss on two degraded copies of random excerpts, played at tempo without a change of pitch."""
    has_wrong_speed = draw_uniform(batch_size, 0, 1) < WRONG_SPEED_SHARE
    log_speeds = draw_uniform(batch_size, -1, 1) * torch.where(has_wrong_speed, MAX_WRONG_LOG_SPEED, MAX_LOG_SPEED)
    positions = stream.draw_positions(log_speeds.exp(), EXAMPLE_FRAMES)
    degraded = simulator.degrade_speech(stream.read_samples(positions).repeat(2, 1), clean_share=0.2)
    mel = compute_mel_batch(degraded.samples * 10 ** (draw_uniform(2 * batch_size, -6, 6) / 20))
    frames = torch.linspace(0, EXAMPLE_FRAMES - 1, int(EXAMPLE_FRAMES / tempo) // 16 * 16, device=DEVICE).round().long()
    with use_mixed_precision():
        outputs = network(mel[:, frames]).float().unflatten(0, (2, -1))
    step_positions = positions[:, frames[::2] * FRAME] + FRAME / 2
    is_speech = stream.is_speech[(step_positions.long() // FRAME) % len(stream.is_speech)].expand(2, -1, -1)
    speech_probability = outputs[..., 0].sigmoid()
    syllables = is_speech * functional.softplus(outputs[..., 1]) / SYLLABLE_SCALE
    log_totals = (syllables.sum(2) + 5).log()
    smoothed_syllables = 25 * functional.avg_pool1d(syllables, 25, 5)
    speech_weights = (is_speech + 1e-6) / (is_speech + 1e-6).sum(2, keepdim=True)
    conditions = (outputs[..., 2:] * speech_weights[..., None]).sum(2).flatten(0, 1)
    return (
        2 * functional.binary_cross_entropy_with_logits(outputs[..., 0], is_speech)
        + 2 * stream.compute_count_loss(syllables, step_positions, ~has_wrong_speed)
        + 6 * (log_totals[0] - log_totals[1]).square().mean()
        + 0.5 * (smoothed_syllables[0] - smoothed_syllables[1]).square().mean()
        + (speech_probability[0] - speech_probability[1]).square().mean()
        + 0.5 * functional.smooth_l1_loss(conditions, _encode_conditions(degraded, log_speeds.repeat(2, 1)), beta=0.3)
    )


def train_prosody_network(
    stream: LabelledStream, simulator: ChannelSimulator, step_count: int, batch_size: int
) -> ProsodyNetwork:
    """Return a trained network. Half of the batches are stretched in time, so that it cannot assume a rate."""
    rng = np.random.default_rng(0)
    network = ProsodyNetwork().to(DEVICE)
    optimiser = ScheduledOptimiser(network, 3e-3, step_count)
    for step in range(step_count):
        tempo = math.exp(rng.uniform(-MAX_LOG_TEMPO, MAX_LOG_TEMPO)) if step % 2 else 1.0
        optimiser.minimise_loss(compute_batch_loss(network, stream, simulator, batch_size, tempo))
    return network.eval()
