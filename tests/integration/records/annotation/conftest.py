import pytest

from moodline.db.engine import open_transaction
from moodline.db.models import Clip
from tests.support.audio_fixtures import generate_wav
from tests.support.factories import EnrolledParticipant, assert_ok, create_staff, wait_until_idle


@pytest.fixture
def researcher(home):
    return create_staff(home, "researcher")


@pytest.fixture
def speakers(home, coordinator, clinician):
    """Yield a factory of participants with annotation consent and one recording that exceeds the 6-clip quota."""
    participants = []

    def create_speakers(*voices):
        for voice in voices:
            participant = EnrolledParticipant(home, coordinator, clinician, name="Hidden Name")
            participants.append(participant)
            assert_ok(coordinator.put(f"{participant.path}/consents/annotation"))
            participant.create_device().upload_audio(
                generate_wav(16, voice=voice, state="depressed", seed=len(participants)), kind="assessment"
            )
        wait_until_idle()
        return participants

    yield create_speakers
    for participant in participants:
        coordinator.delete(f"{participant.path}/consents/annotation")
    wait_until_idle()
    with open_transaction() as db:
        assert {(clip.verdict, clip.object_name) for clip in db.query(Clip)} <= {("identifying", None)}
