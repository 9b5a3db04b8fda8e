"""Synthesize the demo's speech: three Piper voices, each in three styles of rate, pitch and vocal effort.

Its dependencies are not Moodline's, so run it in a separate environment:

    pip install piper-tts praat-parselmouth huggingface-hub soundfile soxr scipy
    python scripts/make_demo_speech.py
"""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import parselmouth
import soundfile
import soxr
from huggingface_hub import hf_hub_download
from parselmouth import praat
from piper import PiperVoice, SynthesisConfig
from scipy.fft import irfft, rfft, rfftfreq

SAMPLE_RATE = 8000
TARGET_RMS = 0.06
TILT_START_HZ = 500
OUTPUT_DIRECTORY = Path(__file__).parents[1] / "cli/moodline_cli/demo/speech"
VOICE_REPOSITORY = "rhasspy/piper-voices"
VOICE_MODEL_FILES = {
    "ljspeech": "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx",
    "john": "en/en_US/john/medium/en_US-john-medium.onnx",
    "cori": "en/en_GB/cori/high/en_GB-cori-high.onnx",
}
SENTENCES = (
    "I went to the market this morning and bought some apples.",
    "The bus was late again so I walked most of the way home.",
    "We could meet on Thursday if that still works for you.",
    "I have been meaning to paint the kitchen for a while now.",
    "There was a letter from the library about an overdue book.",
    "My neighbour asked me to water her plants over the weekend.",
    "It rained all afternoon and the garden is full of puddles.",
    "I tried a new recipe with lentils and a lot of garlic.",
    "The meeting ran long and nobody really decided anything.",
    "I should call the garage about that noise in the engine.",
    "They are showing an old film at the cinema on the corner.",
    "I found the other glove at the bottom of the cupboard.",
    "Next week I am going to sort out the boxes in the attic.",
    "The dog next door has learned how to open the gate.",
)


@dataclass(frozen=True, kw_only=True)
class SpeakingStyle:
    """Hold the prosody of one variant of a voice.

    Attributes:
        duration_factor: The factor on each phoneme's duration.
        pitch_factor: The factor on the median pitch.
        pitch_range_factor: The factor on the pitch range.
        spectral_tilt_db: The gain per octave above TILT_START_HZ. Greater vocal effort flattens the spectrum.
    """

    duration_factor: float
    pitch_factor: float
    pitch_range_factor: float
    spectral_tilt_db: float


# The keys are part of the output file names.
SPEAKING_STYLES = {
    "low": SpeakingStyle(duration_factor=1.3, pitch_factor=0.88, pitch_range_factor=0.3, spectral_tilt_db=-6),
    "even": SpeakingStyle(duration_factor=1.0, pitch_factor=1.0, pitch_range_factor=0.8, spectral_tilt_db=-1),
    "high": SpeakingStyle(duration_factor=0.8, pitch_factor=1.4, pitch_range_factor=1.5, spectral_tilt_db=5),
}


def synthesize_speech(voice: PiperVoice, sentence: str, style: SpeakingStyle, rng: np.random.Generator) -> np.ndarray:
    """Return sentence spoken in a random variation of style, as mono samples at SAMPLE_RATE with TARGET_RMS."""
    config = SynthesisConfig(length_scale=style.duration_factor * rng.uniform(0.92, 1.08))
    samples = np.concatenate([chunk.audio_float_array for chunk in voice.synthesize(sentence, config)])

    sound = parselmouth.Sound(samples.astype(float), voice.config.sample_rate)
    median_pitch_hz = praat.call(sound.to_pitch(), "Get quantile", 0, 0, 0.5, "Hertz")
    target_pitch_hz = median_pitch_hz * style.pitch_factor * rng.uniform(0.95, 1.05)
    sound = praat.call(sound, "Change gender", 60, 500, 1.0, target_pitch_hz, style.pitch_range_factor, 1.0)
    samples = soxr.resample(sound.values[0], sound.sampling_frequency, SAMPLE_RATE)

    frequencies_hz = rfftfreq(len(samples), 1 / SAMPLE_RATE)
    octaves = np.log2(frequencies_hz.clip(TILT_START_HZ) / TILT_START_HZ)
    gains_db = (style.spectral_tilt_db + rng.normal(0, 1)) * octaves
    samples = irfft(rfft(samples) * 10 ** (gains_db / 20), len(samples))
    return samples / samples.std() * TARGET_RMS


def write_utterances(file_stem: str, utterances: list[np.ndarray]) -> None:
    """Write the concatenated utterances to file_stem.opus, and the end index of each to file_stem.txt."""
    audio_path = OUTPUT_DIRECTORY / f"{file_stem}.opus"
    with soundfile.SoundFile(audio_path, "w", SAMPLE_RATE, 1, "OPUS", format="OGG", compression_level=0.94) as file:
        file.comment = "Synthetic speech. No person said this."
        file.write(np.concatenate(utterances))
    end_indices = np.cumsum([len(utterance) for utterance in utterances])
    np.savetxt(OUTPUT_DIRECTORY / f"{file_stem}.txt", end_indices, "%d")


def main() -> None:
    """Download each voice, and write SENTENCES in each speaking style."""
    rng = np.random.default_rng(0)
    for voice_name, model_file in VOICE_MODEL_FILES.items():
        model_path = hf_hub_download(VOICE_REPOSITORY, model_file)
        config_path = hf_hub_download(VOICE_REPOSITORY, f"{model_file}.json")
        voice = PiperVoice.load(model_path, config_path)
        for style_name, style in SPEAKING_STYLES.items():
            utterances = [synthesize_speech(voice, sentence, style, rng) for sentence in SENTENCES]
            write_utterances(f"{voice_name}-{style_name}", utterances)


if __name__ == "__main__":
    main()
