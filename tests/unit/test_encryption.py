import io

import pytest
from pyrage import x25519

from moodline.encryption import DecryptionError, decrypt_stream, encrypt_stream

KEY = x25519.Identity.generate()


class DiskFullStream(io.BytesIO):
    def write(self, content):
        if self.tell() + len(content) > 70_000:
            raise OSError(28, "No space left on device")
        return super().write(content)


def test_encrypt_stream_propagates_final_write_error():
    with pytest.raises(OSError, match="No space"):
        encrypt_stream(io.BytesIO(bytes(70_000)), DiskFullStream(), str(KEY.to_public()))


def test_decrypt_stream_outputs_only_authenticated_chunks():
    ciphertext = io.BytesIO()
    encrypt_stream(io.BytesIO(bytes(200_000)), ciphertext, str(KEY.to_public()))
    tampered = bytearray(ciphertext.getvalue())
    tampered[140_000] ^= 1
    plaintext = io.BytesIO()
    assert not decrypt_stream(io.BytesIO(tampered), plaintext, KEY)
    assert plaintext.getvalue() == bytes(2 * 65_536)
    with pytest.raises(DecryptionError):
        decrypt_stream(io.BytesIO(ciphertext.getvalue()), io.BytesIO(), x25519.Identity.generate())
