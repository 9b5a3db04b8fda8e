"""Refits an emotion model's last layer so that its outputs ignore the channel.

The layer is linear, so the consistency loss has a closed form: a ridge regression that keeps the outputs on acted
speech, and penalises the change that one channel causes across a whole excerpt of natural speech.
"""

import io
from collections.abc import Sequence
from copy import deepcopy
from dataclasses import dataclass

import numpy as np
import onnx
import torch
from onnx import helper, numpy_helper
from onnx.utils import Extractor

from moodline.audio.encode import encode_audio
from moodline.audio.prepare import extract_speech
from moodline.emotion.model import split_windows
from moodline.emotion.training.default import WINDOW_FRAMES
from moodline.features.sets import WHISPER_MEL
from moodline.runtime import create_inference_session
from scripts.training.batches import SpeechStream, draw_uniform
from scripts.training.channel_simulation import ChannelSimulator

EXCERPT_FRAMES = 1200
BATCH_SIZE = 16
DEGRADED_COPY_COUNT = 3
MAX_LOG_SPEED = 0.12
RIDGE = 0.3


@dataclass(frozen=True)
class Head:
    """Hold a last layer's (embedding, outputs) weights and its bias."""

    weights: np.ndarray
    bias: np.ndarray

    def predict_outputs(self, embeddings: np.ndarray) -> np.ndarray:
        """Return (rows, outputs) from (rows, embedding)."""
        return embeddings @ self.weights + self.bias


class EmbeddingExtractor:
    """Run an ONNX emotion network up to the input of its last layer."""

    def __init__(self, network: bytes) -> None:
        model = onnx.load_model_from_string(network)
        tensors = {tensor.name: numpy_helper.to_array(tensor) for tensor in model.graph.initializer}
        quantized, zero_point, scale = (
            tensors[f"head.weight_Transposed_{part}"].astype(np.float32)
            for part in ("quantized", "zero_point", "scale")
        )
        self.head = Head((quantized - zero_point) * scale, tensors["head.bias"])
        embedding_name = next(node.output[0] for node in model.graph.node if "spread" in node.input)
        model.graph.value_info.append(
            helper.make_tensor_value_info(embedding_name, onnx.TensorProto.FLOAT, [1, len(quantized)])
        )
        self.encoder = Extractor(model).extract_model(["features"], [embedding_name])
        self.session = create_inference_session(self.encoder.SerializeToString())

    def extract_embedding(self, samples: np.ndarray) -> np.ndarray:
        """Return the mean embedding of a segment's windows, weighted as the model weights its outputs."""
        windows, shares = split_windows(WHISPER_MEL(samples), WINDOW_FRAMES)
        return shares @ [
            self.session.run(None, {"features": window[None].astype(np.float32)})[0][0] for window in windows
        ]

    def extract_call_embedding(self, samples: np.ndarray) -> np.ndarray:
        """Return the mean embedding of the segments that the front end finds, or NaN if it finds none."""
        _, call = extract_speech(io.BytesIO(encode_audio(0.7 * samples / np.abs(samples).max())))
        if call is None:
            return np.full(len(self.head.weights), np.nan)
        embeddings = [self.extract_embedding(segment) for segment in call.get_segment_audio()]
        return np.average(embeddings, axis=0, weights=np.diff(call.segments)[:, 0])

    def replace_head(self, head: Head) -> bytes:
        """Return the network with head as its last layer."""
        model = deepcopy(self.encoder)
        graph = model.graph
        graph.initializer.extend(
            numpy_helper.from_array(values.astype(np.float32), name) for name, values in vars(head).items()
        )
        graph.node.append(helper.make_node("Gemm", [graph.output.pop().name, *vars(head)], ["emotion"]))
        graph.output.append(helper.make_tensor_value_info("emotion", onnx.TensorProto.FLOAT, [1, len(head.bias)]))
        return model.SerializeToString()


def measure_channel_shifts(
    extractor: EmbeddingExtractor, stream: SpeechStream, simulator: ChannelSimulator, batch_count: int
) -> np.ndarray:
    """Return how far each of several random channels moves the embedding of each of many excerpts."""

    def extract_embeddings(rows: torch.Tensor, clean_share: float) -> np.ndarray:
        degraded_rows = simulator.degrade_speech(rows, clean_share).samples.cpu().numpy()
        return np.array([extractor.extract_call_embedding(row) for row in degraded_rows])

    shifts = []
    for _ in range(batch_count):
        speeds = draw_uniform(BATCH_SIZE, -MAX_LOG_SPEED, MAX_LOG_SPEED).exp()
        excerpts = stream.read_samples(stream.draw_positions(speeds, EXCERPT_FRAMES))
        clean_embeddings = extract_embeddings(excerpts, clean_share=1)
        shifts += [extract_embeddings(excerpts, clean_share=0) - clean_embeddings for _ in range(DEGRADED_COPY_COUNT)]
    rows = np.concatenate(shifts)
    return rows[np.isfinite(rows).all(axis=1)]


def fit_invariant_head(head: Head, acted: np.ndarray, shifts: Sequence[np.ndarray], consistency: float) -> Head:
    """Return a head with head's mean and SD on the acted embeddings, that shifts move little.

    consistency is the weight of the squared change that a shift causes, against the squared change on acted speech.
    """
    acted_covariance = np.cov(acted.T) + RIDGE * np.eye(acted.shape[1])
    shift_moments = sum(rows.T.astype(np.float64) @ rows / len(rows) for rows in shifts)
    weights = np.linalg.solve(acted_covariance + consistency * shift_moments, acted_covariance @ head.weights)
    outputs = head.predict_outputs(acted)
    weights *= outputs.std(axis=0) / (acted @ weights).std(axis=0)
    return Head(weights, outputs.mean(axis=0) - acted.mean(axis=0) @ weights)
