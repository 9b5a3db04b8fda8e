from datetime import date
from uuid import uuid4

from moodline.db.models import Clip
from moodline.emotion.selection import Candidate
from moodline_mood.clip_selection import find_clipped_segments


def test_segment_that_a_reanalysis_moved_still_counts_as_selected():
    recording_id = uuid4()
    spans = [(recording_id, 1.03, 5.98), (recording_id, 6.0, 9.0), (uuid4(), 1.0, 6.0)]
    segments = [Candidate(date(2026, 3, 2), str(id), start_s, end_s, True, 60) for id, start_s, end_s in spans]

    clipped = find_clipped_segments(segments, [Clip(recording_id=recording_id, start_s=1.0, end_s=6.0)])

    assert clipped == {segments[0]}
