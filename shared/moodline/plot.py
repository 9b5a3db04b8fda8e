"""Plots a call's waveform, clipping and speech, with its activation and valence."""

from pathlib import Path
from textwrap import fill

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from moodline.analysis import Analysis, Source, open_recording
from moodline.audio.channel_stats import ChannelStats, compute_channel_stats
from moodline.audio.clipping import find_clipping
from moodline.audio.decode import Decoder
from moodline.emotion import DIMENSIONS

COLUMN_COUNT = 1500
BLUE = "#0072B2"
GREEN = "#009E73"
ORANGE = "#E69F00"
RED = "#D55E00"


def plot_call(source: Source, analysis: Analysis, target: Path) -> None:
    """Write the plot of source and its analysis to the image file target."""
    figure = Figure(figsize=(12, 6), layout="constrained")
    waveform_axes, *score_axes = figure.subplots(3, sharex=True, height_ratios=[2, 1, 1])
    name = Path(analysis.file or "recording").name.encode(errors="replace").decode()
    figure.suptitle(fill(f"{name}: {analysis.status}. {analysis.message or ''}", 120), parse_math=False)
    if analysis.duration_s:
        with open_recording(source) as file:
            stats = compute_channel_stats(Decoder(file))
        if analysis.channel is None:  # Show each channel, so that the user can identify the participant's.
            for channel, axes in zip(range(len(stats.peaks)), (waveform_axes, *score_axes), strict=False):
                _plot_waveform(axes, stats, channel, analysis)
        else:
            _plot_waveform(waveform_axes, stats, analysis.channel, analysis)
    for axes, dimension, colour in zip(
        score_axes if analysis.segments else (), DIMENSIONS, (ORANGE, BLUE), strict=False
    ):
        axes.axhline(0, color="0.85", linewidth=1)
        for segment in analysis.segments:
            axes.plot([segment.start_s, segment.end_s], [getattr(segment, dimension)] * 2, color=colour, linewidth=3)
        mean = getattr(analysis, dimension)
        if mean is not None:
            axes.axhline(mean, color=colour, linestyle=":", label=f"call {mean:+.2f}")
            axes.legend(loc="upper left", bbox_to_anchor=(1, 1), frameon=False)
        axes.set(ylim=(-1.05, 1.05), ylabel=dimension)
    score_axes[-1].set(xlabel="seconds", xlim=(0, analysis.duration_s or 1))
    figure.savefig(target, dpi=110)


def _plot_waveform(axes: Axes, stats: ChannelStats, channel: int, analysis: Analysis) -> None:
    peaks = stats.peaks[channel]
    starts = np.unique(np.linspace(0, peaks.shape[1], COLUMN_COUNT, endpoint=False).astype(int))
    times = starts * (analysis.duration_s or 0) / peaks.shape[1]
    top, bottom = np.maximum.reduceat(peaks, starts, axis=1) * [[1], [-1]]
    bars = [(start, end - start) for start, end in analysis.speech]
    axes.broken_barh(bars, (0, 1), transform=axes.get_xaxis_transform(), color=GREEN, alpha=0.18, lw=0, label="speech")
    axes.fill_between(times, bottom, top, color="0.3", linewidth=0.3, label="waveform")
    clipping = find_clipping(peaks, stats.flat[channel], float(stats.mean[channel]))
    if clipping:
        edges = np.r_[top, bottom]
        edge_times = np.tile(times, 2)
        is_clipped = clipping.classify_samples(edges) != 0
        axes.plot(edge_times[is_clipped], edges[is_clipped], "|", color=RED, label="clipped")
    axes.set(ylabel=f"channel {channel}")
    axes.legend(loc="upper left", bbox_to_anchor=(1, 1), frameon=False)
