from datetime import timedelta

import pytest

from moodline.db.models import Recording, RecordingState, get_utc_now
from moodline.mood.timeline import build_timeline
from moodline_mood.alerts.speech import find_speech_conditions
from tests.support.synthetic_cohort import build_participant

TIMELINE = build_timeline(build_participant("------mmmm", effect=4, seed=None, personal=(5, 3, 1)))


@pytest.mark.parametrize(
    ("state", "days_after_opening_call", "minutes_since_receipt", "expected"),
    [
        (RecordingState.RECEIVED, -1, 0, True),
        (RecordingState.MEASURED, -1, 29, True),
        (RecordingState.MEASURED, -1, 31, False),
        (RecordingState.MEASURED, 1, 0, False),
        (RecordingState.FAILED, -1, 0, False),
        (RecordingState.ANALYSED, -1, 0, False),
    ],
)
def test_condition_is_provisional_only_while_an_earlier_recent_upload_is_pending(
    state, days_after_opening_call, minutes_since_receipt, expected
):
    (episode,) = TIMELINE.episodes
    recording = Recording(
        state=state,
        started_at=episode.calls[-1].started_at + timedelta(days=days_after_opening_call),
        received_at=get_utc_now() - timedelta(minutes=minutes_since_receipt),
    )

    (condition,) = find_speech_conditions(TIMELINE, [recording])

    assert condition.is_provisional is expected
