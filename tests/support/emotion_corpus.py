"""A small emotion corpus, made from the demo's synthetic speech."""

import numpy as np

from moodline.audio.encode import encode_audio
from moodline_cli.demo.synthetic import STYLES, load_sentences


def write_corpus(directory):
    """Write clips of six synthetic speakers and return the manifest's path. Activation follows the speaking style."""
    rng = np.random.default_rng(0)
    rows = ["file,speaker,activation,valence,sex"]
    for speaker in range(6):
        voice = ("john", "cori", "ljspeech")[speaker % 3]
        for level, style in enumerate(STYLES, -1):
            for take in range(2):
                name = f"{speaker}-{style}-{take}.wav"
                (directory / name).write_bytes(encode_audio(load_sentences(voice, style)[2 * speaker + take][:12_000]))
                rows.append(f"{name},s{speaker},{level * 0.6},{rng.uniform(-1, 1)},{'M' if voice == 'john' else 'F'}")
    (directory / "manifest.csv").write_text("\n".join(rows))
    return directory / "manifest.csv"
