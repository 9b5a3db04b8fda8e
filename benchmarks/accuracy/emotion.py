"""Compare the shipped emotion model with Conv-Pool on unseen speakers, and measure its sensitivity to the device."""

from itertools import cycle, islice
from pathlib import Path

import numpy as np

from benchmarks.cli_runner import run_analyze_command, run_command
from benchmarks.cohorts import list_test_speakers
from benchmarks.corpora import build_spliced_call, generate_room_noise, normalize_peak, sample_speaker_clips
from benchmarks.output import RUNS_DIRECTORY, print_table
from moodline import analyze
from moodline.audio.encode import encode_audio
from moodline.emotion.corpus import read_rated_rows
from moodline.emotion.metrics import compute_scores
from moodline.emotion.model import DEFAULT_MODEL
from tests.support.audio_fixtures import clip_samples

TRAINING_CORPUS = "crema-d"
CORPORA = (TRAINING_CORPUS, "emodb", "ravdess")
CALL_COUNT = 60
CLIPS_PER_CALL = 18
# The degraded device has the mean SNR and clipping of the PRIORI study's Galaxy S3.
DEGRADED_SNR_DB = 21
DEGRADED_CLIPPED_FRACTION = 0.027


def run_benchmark(data_directory: Path) -> None:
    """Print each model's CCC and PCC on each corpus, then the difference between a clean and a degraded device."""
    model_paths = {"Default": DEFAULT_MODEL, "Conv-Pool": _get_or_train_conv_pool(data_directory)}
    accuracy_rows = [
        [name, corpus, *_evaluate_corpus(data_directory, corpus, model_path)]
        for name, model_path in model_paths.items()
        for corpus in CORPORA
    ]
    print_table(["Model", "Corpus", "CCC, activation / valence", "PCC"], accuracy_rows)
    print()
    device_rows = [[corpus, *_measure_device_difference(data_directory, corpus)] for corpus in CORPORA]
    print_table(["Clean against clipped and noisy", "Activation", "Valence"], device_rows)


def _get_or_train_conv_pool(data_directory: Path) -> Path:
    """Return the path of a Conv-Pool model. The default seed gives it the shipped model's split of the speakers."""
    output_directory = RUNS_DIRECTORY / "conv-pool"
    model_path = output_directory / "model.moodline"
    if not model_path.exists():
        manifest_path = data_directory / TRAINING_CORPUS / "manifest.csv"
        options = ("--system=conv-pool", "--grid=2x200x4", "--out", output_directory, "--json")
        run_command("emotion", "train", manifest_path, *options)
    return model_path


def _evaluate_corpus(data_directory: Path, corpus: str, model_path: Path) -> list[str]:
    """Return the CCC and PCC cells, each formatted as activation / valence."""
    rated_rows = read_rated_rows(data_directory / corpus / "manifest.csv")
    if corpus == TRAINING_CORPUS:
        test_speakers = list_test_speakers()
        rated_rows = [(row, target) for row, target in rated_rows if row.get("speaker") in test_speakers]
    clip_paths = [row.resolve_file() for row, _ in rated_rows]
    targets = np.array([target for _, target in rated_rows])
    results = run_analyze_command("--whole", "--model", model_path, *clip_paths)
    predictions = np.array([(result["activation"], result["valence"]) for result in results])
    scores_by_dimension = compute_scores(predictions, targets)
    return [" / ".join(f"{scores[metric]:.3f}" for scores in scores_by_dimension.values()) for metric in ("ccc", "pcc")]


def _measure_device_difference(data_directory: Path, corpus: str) -> list[float]:
    """Return the mean absolute differences in activation and valence between clean and degraded copies of calls."""
    rng = np.random.default_rng(4)
    manifest_rows = [row for row, _ in read_rated_rows(data_directory / corpus / "manifest.csv")]
    all_speakers = sorted({row.get("speaker") for row in manifest_rows})
    speakers = list_test_speakers() if corpus == TRAINING_CORPUS else all_speakers
    differences = []
    for speaker in islice(cycle(speakers), CALL_COUNT):
        clip_paths = sample_speaker_clips(manifest_rows, speaker, CLIPS_PER_CALL, rng)
        clean_call, speech_rms = build_spliced_call(clip_paths, rng)
        noise = generate_room_noise(len(clean_call), rng) * speech_rms * 10 ** (-DEGRADED_SNR_DB / 20)
        degraded_call = clip_samples(clean_call + noise, DEGRADED_CLIPPED_FRACTION)
        differences.append(np.abs(_predict_emotion(clean_call) - _predict_emotion(degraded_call)))
    return [float(difference) for difference in np.mean(differences, axis=0)]


def _predict_emotion(samples: np.ndarray) -> np.ndarray:
    analysis = analyze(encode_audio(normalize_peak(samples)))
    return np.array([analysis.activation, analysis.valence])
