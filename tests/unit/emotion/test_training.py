import json

import numpy as np
import pytest
import torch

from moodline.emotion.model import load_model
from moodline.emotion.training.cross_validation import generate_rounds, summarize_runs
from moodline.emotion.training.default import DefaultSystem, Recipe
from moodline.emotion.training.networks import ConvPool
from moodline.emotion.training.published import ConvPoolSystem, FFNNSystem
from moodline.emotion.training.runs import train_model
from moodline.errors import MoodlineError

SYSTEMS = [
    FFNNSystem(grid=[(2, 16), (1, 8)], epochs=3),
    ConvPoolSystem(grid=[(2, 8, 4)], epochs=3),
    DefaultSystem(Recipe(epochs=2, views=2, layers=1)),
]


def test_default_grids_and_epochs_match_paper():
    assert (len(FFNNSystem().grid), FFNNSystem().epochs, max(FFNNSystem().grid)) == (9, 100, (8, 800))
    assert (len(ConvPoolSystem().grid), ConvPoolSystem().epochs, max(ConvPoolSystem().grid)) == (8, 15, (3, 400, 8))


@pytest.mark.parametrize("kernel", [4, 8])
def test_prediction_is_independent_of_batch(kernel):
    torch.manual_seed(0)
    network = ConvPool(40, 3, 16, kernel)
    clips = [torch.randn(frame_count, 40) for frame_count in (1, 50, 3, 200)]
    for convolution in network.convolutions:
        torch.nn.init.normal_(convolution.bias)  # a nonzero bias exposes unmasked padding frames
    assert network(clips).tolist() == pytest.approx([network([clip]).item() for clip in clips], abs=1e-5)


def test_splits_are_disjoint_and_test_each_speaker_once_per_run():
    speakers = [f"s{number:02}" for number in range(13)]
    splits = generate_rounds(speakers, seed=0)
    assert len(splits) == 30
    assert all(sorted(split.train + split.validation + split.test) == speakers for split in splits)
    assert all(sum(speaker in split.test for split in splits) == 5 for speaker in speakers)
    assert splits[0].validation == splits[1].test
    assert splits[:6] != splits[6:12]


def test_summary_averages_within_run_standard_deviations():
    assert summarize_runs(np.array([[0.0, 2], [10, 12]])) == pytest.approx((6, np.sqrt(2)))


@pytest.mark.parametrize("system", SYSTEMS, ids=lambda system: system.name)
def test_interrupted_training_resumes_to_identical_model(system, clips, tmp_path):
    steps = []

    def interrupt_training(task, completed, total):
        if task == "Training":
            steps.append(completed)
            if len(steps) == total - 1:
                raise KeyboardInterrupt

    uninterrupted = train_model(system, clips, tmp_path / "whole")
    with pytest.raises(KeyboardInterrupt):
        train_model(system, clips, tmp_path / "broken", progress=interrupt_training)
    initial_step_count = len(steps)
    assert (
        train_model(
            system, clips, tmp_path / "broken", progress=lambda t, d, _: t == "Training" and steps.append(d)
        ).content
        == uninterrupted.content
    )
    assert len(steps) - initial_step_count < initial_step_count
    with pytest.raises(MoodlineError, match="other seed"):
        train_model(system, clips, tmp_path / "broken", seed=1)


@pytest.mark.slow
def test_cross_validation_writes_report_and_ensemble_with_held_out_prediction(moodline, manifest, clips, tmp_path):
    systems = ["--system=ffnn", "--system=conv-pool", "--grid=1x8", "--grid=1x8x4", "--epochs=1"]
    report = json.loads(moodline("emotion", "evaluate", manifest, *systems, "--out=cv", "--json").stdout)
    assert np.shape(report["systems"]["ffnn"]["activation ccc"]["rounds"]) == (5, 6)
    assert len(report["comparisons"]) == 6
    assert "Conv-Pool in the paper" in (tmp_path / "cv/report.md").read_text()
    assert (tmp_path / "cv/report.png").stat().st_size > 10_000

    ensemble = load_model(tmp_path / "cv/conv-pool/ensemble.moodline")
    members = [load_model(path) for path in (tmp_path / "cv/conv-pool").glob("*/model.moodline")]
    features = ensemble.features(clips[0].samples)
    held_out_members = [member for member in members if "s0" in member.card.speakers["test"]]
    assert (len(members), len(held_out_members)) == (30, 5)
    for speaker, group in [("s0", held_out_members), ("stranger", members)]:
        assert ensemble.predict(features, speaker) == pytest.approx(
            np.mean([member.predict(features) for member in group], axis=0), abs=1e-6
        )
