import pytest

from moodline.db.engine import open_transaction
from moodline.db.models import Recording
from moodline.infra.crypto.keys import load_keys
from moodline.infra.storage import object_store
from moodline.operations import key_rotation
from moodline_cli.secret_directory import KEY_GENERATORS, write_secret
from tests.support.factories import EnrolledParticipant, assert_ok


@pytest.mark.parametrize("kind", ["audio", "records"])
@pytest.mark.local
def test_key_rotation_resumes_after_interruption_while_services_run(
    home, administrator, coordinator, clinician, moodline, monkeypatch, kind
):
    participants = [EnrolledParticipant(home, coordinator, clinician, name=f"Name {index}") for index in range(3)]
    devices = [participant.create_device() for participant in participants]
    recording_id = devices[0].upload_audio(b"a call")
    with open_transaction() as db:
        name = db.get(Recording, recording_id).object_name
        ciphertext = b"".join(object_store.read_object(name))

    def assert_data_decrypts():
        for index, (participant, device) in enumerate(zip(participants, devices, strict=True)):
            assert assert_ok(clinician.get(participant.path))["name"] == f"Name {index}"
            assert (
                participant.wait_until_finished(device.upload_audio(b"a call"))["reason"] == "undecodable"
            )  # decryption succeeded

    def open_transaction_or_interrupt():
        if not batches:
            raise KeyboardInterrupt
        return batches.pop()

    old_keys = load_keys(kind)
    batches = [open_transaction()]
    write_secret(home.secret_directory / kind / "key", "\n".join([KEY_GENERATORS[kind](), *old_keys]).encode())
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(key_rotation, "BATCH_SIZE", 1)
        patch.setattr(key_rotation, "open_transaction", open_transaction_or_interrupt)
        key_rotation.reencrypt_values(kind)
    assert_data_decrypts()

    token_environment = {"MOODLINE_TOKEN": administrator.token}
    assert "; 0 values" not in moodline("keys", "rotate", kind, **token_environment).stdout
    moodline("keys", "retire", kind, **token_environment)
    assert len(load_keys(kind)) == 1 and not set(old_keys) & set(load_keys(kind))
    assert_data_decrypts()
    assert b"".join(object_store.read_object(name)) == ciphertext


@pytest.mark.local
def test_audit_key_rotation_requires_administrator_and_keeps_chain_intact(administrator, auditor, moodline):
    assert "administrator" in moodline("keys", "rotate", "audit", status=1, MOODLINE_TOKEN=auditor.token).stderr
    moodline("keys", "rotate", "audit", MOODLINE_TOKEN=administrator.token)
    assert_ok(auditor.get("/v1/me"))
    assert len(load_keys("audit")) == 2
    assert assert_ok(auditor.post("/v1/audit/verification"))["intact"]
