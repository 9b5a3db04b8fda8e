"""Train the prosody network, or refit an emotion model against the channel. Each writes the file that ships."""

import argparse
from pathlib import Path

import numpy as np
import torch

from moodline.emotion import DIMENSIONS
from moodline.emotion.model import DEFAULT_MODEL, EmotionModel, load_model
from moodline.emotion.training.torch_support import export_onnx
from moodline.features.speech_frames import NETWORK_PATH
from moodline.features.whisper_mel import BANDS
from scripts.training import corpora, prosody_network
from scripts.training.batches import DEVICE, SpeechStream
from scripts.training.channel_invariance import RIDGE, EmbeddingExtractor, fit_invariant_head, measure_channel_shifts
from scripts.training.channel_simulation import ChannelSimulator

PROSODY_STEP_COUNT = 2500
PROSODY_BATCH_SIZE = 8
NATURAL_BATCH_COUNT = 36
ACTED_BATCH_COUNT = 12
GAP_RANGE_S = (0.1, 1.5)
CONSISTENCY = 3

type Utterances = list[corpora.Utterance]


def write_prosody_network(natural: Utterances, acted: Utterances, simulator: ChannelSimulator, step_count: int) -> None:
    """Train the prosody network, and write it to NETWORK_PATH."""
    # Natural speech is repeated, since it has far more words.
    utterances = [*natural, *natural, *acted]
    speech_masks = [prosody_network.label_speech(utterance.samples) for utterance in utterances]
    stream = prosody_network.LabelledStream(utterances, speech_masks)
    network = prosody_network.train_prosody_network(stream, simulator, step_count, PROSODY_BATCH_SIZE)
    NETWORK_PATH.write_bytes(export_onnx(network, np.zeros((200, BANDS))))


def write_refitted_model(
    model: EmotionModel, natural: Utterances, acted: Utterances, simulator: ChannelSimulator
) -> None:
    """Refit model's category outputs, and write it to DEFAULT_MODEL.

    Activation and valence stay as they are, because refitting them lowers their CCC on the validation speakers.
    """
    extractor = EmbeddingExtractor(model.networks[0])
    shifts = []
    for utterances, batch_count in ((natural, NATURAL_BATCH_COUNT), (acted, ACTED_BATCH_COUNT)):
        stream = SpeechStream([utterance.samples for utterance in utterances], GAP_RANGE_S)
        shifts.append(measure_channel_shifts(extractor, stream, simulator, batch_count))
    acted_embeddings = np.array([extractor.extract_embedding(utterance.samples) for utterance in acted])
    head = fit_invariant_head(extractor.head, acted_embeddings, shifts, CONSISTENCY)
    dimensions = slice(len(DIMENSIONS))
    head.weights[:, dimensions] = extractor.head.weights[:, dimensions]
    head.bias[dimensions] = extractor.head.bias[dimensions]
    training = model.card.training | {"refit": {"consistency": CONSISTENCY, "ridge": RIDGE}}
    card = model.card.model_copy(update={"training": training})
    DEFAULT_MODEL.write_bytes(EmotionModel.from_networks(card, [extractor.replace_head(head)]).content)


def main() -> None:
    """Run the training that the command line selects."""
    parser = argparse.ArgumentParser(prog="python -m scripts.training", description=__doc__)
    parser.add_argument("data_directory", type=Path, metavar="DATA", help="the directory that holds the corpora")
    commands = parser.add_subparsers(dest="command", required=True)
    commands.add_parser("prosody").add_argument("--steps", type=int, default=PROSODY_STEP_COUNT)
    commands.add_parser("refit").add_argument("model", type=Path, help="a model of the system `default`")
    arguments = parser.parse_args()

    torch.manual_seed(0)
    model = load_model(getattr(arguments, "model", None))
    natural = corpora.read_natural_utterances(arguments.data_directory)
    acted = corpora.read_acted_utterances(arguments.data_directory, model.card.speakers["train"])
    noise = torch.from_numpy(corpora.read_training_noise(arguments.data_directory))
    simulator = ChannelSimulator(noise.to(DEVICE), seed=1)
    if arguments.command == "prosody":
        write_prosody_network(natural, acted, simulator, arguments.steps)
    else:
        write_refitted_model(model, natural, acted, simulator)


if __name__ == "__main__":
    main()
