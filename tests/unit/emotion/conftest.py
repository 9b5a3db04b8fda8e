import pytest

from moodline.emotion.corpus import read_corpus


@pytest.fixture(scope="session")
def clips(manifest):
    return read_corpus(manifest)
