import pytest

from moodline.emotion.corpus import read_rated_rows
from moodline.tabular import TableError


@pytest.fixture
def target_parser(tmp_path):
    def parse_targets(text):
        for name in "abc":
            (tmp_path / name).touch()
        (tmp_path / "manifest.csv").write_text(text)
        return [target.round(6).tolist() for _, target in read_rated_rows(tmp_path / "manifest.csv")]

    return parse_targets


def test_target_precedence_is_ratings_then_votes_then_acted_emotion(target_parser):
    assert target_parser("file;speaker;activation;valence;emotion\na;1;0,5;\u22121;anger") == [[0.5, -1]]
    votes_manifest = "file,speaker,emotion,votes_anger,votes_sadness\na,1,fear,3,1\nb,1,Boredom,,\nc,1,calm,,"
    assert target_parser(votes_manifest) == [[0.45, -0.675], [-0.6, -0.3]]


@pytest.mark.parametrize(
    ("text", "expected_error"),
    [
        ("file,speaker,activation,valence\na,1,7,5", "activation is 7, outside -1 to 1"),
        ("file,speaker,activation,valence\na,1,0.5,", "both activation and valence"),
        ("file,speaker,emotion\na,1,joyful", "'joyful' is not one of"),
        ("file,speaker,emotion\na,1,fear\n./a,2,fear", "listed on line 2 too"),
        ("file,speaker,emotion\na,03,fear\nb,3,fear", "also written 03"),
    ],
)
def test_invalid_manifest_reports_cause(target_parser, text, expected_error):
    with pytest.raises(TableError, match=expected_error):
        target_parser(text)
