import io
from collections import Counter
from itertools import cycle, groupby, repeat
from uuid import UUID

import numpy as np
from scipy.io import wavfile

from moodline.audio.options import PIPELINE_REVISION
from moodline.db.engine import open_transaction
from moodline.db.models import Assignment, Clip, Emotion, Job, WithholdingReason
from moodline.domain.clips import compute_speaker_pseudonym
from moodline.emotion.model import load_model
from moodline.infra.storage import object_store
from moodline.settings import get_settings
from moodline_emotion.training import load_rated_clips
from moodline_preprocessing.clips import release_clips
from tests.support.audio_fixtures import generate_wav
from tests.support.factories import (
    assert_ok,
    create_staff,
    list_stored_and_known_objects,
    parse_error,
    wait_until,
    wait_until_idle,
)

ANNOTATION_PATH = "/v1/annotation"


def complete_queue(listener, queue, answers):
    while True:
        items = assert_ok(listener.post(f"{ANNOTATION_PATH}/{queue}"))["items"]
        if not items:
            break
        answer = {} if items[0]["purpose"] == "warm_up" else next(answers)
        assert_ok(listener.put(f"{ANNOTATION_PATH}/assignments/{items[0]['id']}", json=answer))


def select_clips(researcher, **body):
    assert_ok(researcher.post(f"{ANNOTATION_PATH}/selections", json=body))
    wait_until_idle()
    return assert_ok(researcher.get(ANNOTATION_PATH))


def test_clip_access_requires_consent_enabled_setting_quota_and_assignment(
    home, speakers, researcher, auditor, participant, device, monkeypatch
):
    device.upload_audio(generate_wav(8), kind="assessment")
    (speaker,) = speakers("john")
    progress = select_clips(researcher)
    assert (progress["consenting"], progress["to_inspect"], list(progress["withheld"])) == (1, 6, ["quota"])
    inspector, other_inspector, rater = (create_staff(home, role) for role in ("inspector", "inspector", "rater"))
    assert assert_ok(rater.post(f"{ANNOTATION_PATH}/rating"))["items"] == []
    first, second = assert_ok(inspector.post(f"{ANNOTATION_PATH}/inspecting"))["items"]
    assert set(first) == {"id", "purpose"}
    path = f"{ANNOTATION_PATH}/assignments/{first['id']}"
    assert [listener.get(f"{path}/audio").status_code for listener in (other_inspector, rater, researcher)] == [
        404,
        404,
        403,
    ]

    audio_response = inspector.get(f"{path}/audio")
    assert audio_response.headers["cache-control"] == "no-store"
    with open_transaction() as db:
        clip = db.get(Clip, db.get(Assignment, first["id"]).clip_id)
        model = load_model()
        segments = db.get(Emotion, (clip.recording_id, model.version, PIPELINE_REVISION)).segments
    prediction = model.predict(model.features(wavfile.read(io.BytesIO(audio_response.content))[1]))
    assert prediction[0] == next(segment["activation"] for segment in segments if segment["start_s"] == clip.start_s)
    assert b"".join(object_store.read_object(clip.object_name)).startswith(b"age-encryption")
    assert_ok(inspector.post(f"{path}/plays"))
    events = assert_ok(auditor.get("/v1/audit", params={"account_id": inspector.id, "participant_id": speaker.id}))[
        "items"
    ]
    assert [(event["action"], event["object_id"]) for event in events] == [
        ("clip_fetch", str(clip.id)),
        ("clip_play", str(clip.id)),
    ]

    assert parse_error(inspector.put(path, json={"activation": 5, "valence": 5}))[0] == 422
    assert_ok(inspector.put(path, json={"verdict": "identifying"}))
    assert not object_store.has_object(clip.object_name) and inspector.get(f"{path}/audio").status_code == 404
    assert select_clips(researcher, seed=1)["to_inspect"] == 5

    monkeypatch.setattr(get_settings(), "annotation", False)
    with open_transaction() as db:
        release_clips(db, Job(participant_id=clip.participant_id, recording_id=clip.recording_id))
    assert list(assert_ok(researcher.get(ANNOTATION_PATH))["withheld"]) == [WithholdingReason.SWITCHED_OFF]

    assert_ok(speaker.coordinator.delete(f"{speaker.path}/consents/annotation"))
    assert inspector.get(f"{ANNOTATION_PATH}/assignments/{second['id']}/audio").status_code == 404
    assert_ok(speaker.coordinator.put(f"{speaker.path}/consents/annotation"))
    wait_until_idle()
    progress = select_clips(researcher)
    assert (progress["to_inspect"], progress["verdicts"]["identifying"]) == (0, 1), "neither quota nor verdict is reset"


def test_rating_order_training_targets_and_removal_on_withdrawal_or_erasure(home, speakers, researcher, moodline):
    withdrawn, erased, *remaining = speakers("john", "cori", "ljspeech", "john", "cori")
    select_clips(researcher, ratings_a_clip=2)
    complete_queue(create_staff(home, "inspector"), "inspecting", repeat({"verdict": "accepted"}))
    raters = [create_staff(home, "rater") for _ in range(3)]
    for rater, levels in zip(raters, [[(9, 2), (1, 3)], [(6, 5)], [(1, 1)]], strict=True):
        complete_queue(rater, "rating", ({"activation": a, "valence": v} for a, v in cycle(levels)))
    with open_transaction() as db:
        assignment_id = db.query(Assignment.id).filter_by(account_id=raters[1].id, purpose="rate").limit(1).scalar()
        resubmissions = [
            raters[1].put(f"{ANNOTATION_PATH}/assignments/{assignment_id}", json={"activation": n, "valence": 5})
            for n in (6, 7)
        ]
        assert [response.status_code for response in resubmissions] == [204, 409]
        assignments = db.query(Assignment).filter_by(account_id=raters[0].id).order_by(Assignment.position).all()
    runs = [
        [assignment.purpose for assignment in run]
        for _, run in groupby(assignments, lambda assignment: assignment.participant_id)
    ]
    assert runs == [["warm_up"] * 3 + ["rate"] * 6] * 5
    assert np.unique([clip.target for clip in load_rated_clips().values()], axis=0).tolist() == [
        [-0.375, -0.25],
        [0.625, -0.375],
    ]
    progress = assert_ok(researcher.get(ANNOTATION_PATH))
    assert (progress["complete"], progress["spread"][8][1], len(progress["raters"])) == (30, 15, 2)
    rater_stats = next(stats for stats in progress["raters"] if stats["name"] == raters[0].name)
    assert (rater_stats["means"], rater_stats["correlations"]["valence"]) == ({"activation": 5, "valence": 2.5}, None)

    def train_model():
        training_id = assert_ok(researcher.post(f"{ANNOTATION_PATH}/trainings"))["id"]
        version = wait_until(
            lambda: assert_ok(researcher.get(f"{ANNOTATION_PATH}/trainings/{training_id}"))["model_version"]
        )
        return version, assert_ok(researcher.get(f"/v1/models/{version}"))["card"]["speakers"]

    version, speaker_splits = train_model()
    assert (
        Counter(map(len, speaker_splits.values())) == {3: 1, 1: 2}
        and len({pseudonym for split in speaker_splits.values() for pseudonym in split}) == 5
    )
    assert_ok(withdrawn.coordinator.delete(f"{withdrawn.path}/consents/annotation"))
    code = assert_ok(erased.clinician.get(erased.path))["code"]
    erasure = assert_ok(erased.coordinator.post(f"{erased.path}/erasure", json={"code": code}))
    wait_until_idle()
    report = assert_ok(erased.coordinator.get(f"/v1/erasures/{erasure['id']}"))["report"]
    is_in_training_data = compute_speaker_pseudonym(UUID(erased.id)) not in speaker_splits["test"]
    assert report["emotion_models_trained_on_them"] == [version] * is_in_training_data and report["rows"]["clips"] >= 6
    assert {pseudonym for split in train_model()[1].values() for pseudonym in split} == {
        compute_speaker_pseudonym(UUID(participant.id)) for participant in remaining
    }
    assert len([name for name in list_stored_and_known_objects()[0] if name.startswith("clips/")]) == 18

    training_options = ("--system", "conv-pool", "--grid", "2x8x4", "--epochs", "1", "--token", researcher.token)
    assert ", active" in moodline("emotion", "train", *training_options).stdout
