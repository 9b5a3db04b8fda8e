"""Audio for tests, made from the demo's synthetic speech."""

import io

import numpy as np

from moodline.audio.channel_stats import compute_channel_stats
from moodline.audio.decode import Decoder
from moodline.audio.encode import encode_audio
from moodline_cli.demo.synthetic import generate_synthetic_call


def generate_speech(sentences=4, voice="john", state="euthymic", seed=0):
    return generate_synthetic_call(voice, state, np.random.default_rng(seed), sentences=sentences)


def generate_wav(sentences=4, **options):
    return encode_audio(generate_speech(sentences, **options))


def clip_samples(samples, fraction):
    level = np.quantile(np.abs(samples), 1 - fraction)
    return np.clip(samples, -level, level)


def compute_stats(content):
    return compute_channel_stats(Decoder(io.BytesIO(content)))


def sum_speech_s(analysis):
    return sum(end - start for start, end in analysis.speech)
