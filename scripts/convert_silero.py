"""Convert Silero VAD's 8 kHz weights to the batched ONNX graph that ships as `silero.onnx`.

The upstream graph processes one 32 ms step per invocation; this one processes any number of steps. Run it in the
development environment, which has the `silero-vad` package: `python -m scripts.convert_silero`.
"""

import math
from importlib.metadata import distribution

import numpy as np
import onnx
from onnx import numpy_helper, parser

from moodline.audio.speech.silero import NETWORK_PATH

# The number of input positions and the stride of each encoder convolution.
ENCODER_LAYERS = [(4, 1), (4, 2), (2, 2), (1, 1)]
WEIGHT_NAME_PREFIX = "8k/"
# Each convolution has at most four input positions, so it is unrolled into one matrix product.
GRAPH = """
<ir_version: 9, opset_import: ["": 20]>
silero (float[N, 4, 128] frames, float[1, 1, 128] h, float[1, 1, 128] c)
    => (float[N, 1] probability, float[1, 1, 128] next_h, float[1, 1, 128] next_c)
<int64[2] flat = {0, -1}, int64[3] sequence = {0, 1, -1}>
{
    re = MatMul(frames, cosines)
    im = MatMul(frames, sines)
    re2 = Mul(re, re)
    im2 = Mul(im, im)
    power = Add(re2, im2)
    magnitude = Sqrt(power)
    x0 = Reshape(magnitude, flat)
    y0 = Gemm(x0, w0, b0)
    x1 = Relu(y0)
    y1 = Gemm(x1, w1, b1)
    x2 = Relu(y1)
    y2 = Gemm(x2, w2, b2)
    x3 = Relu(y2)
    y3 = Gemm(x3, w3, b3)
    x4 = Relu(y3)
    steps = Reshape(x4, sequence)
    states, next_h, next_c = LSTM<hidden_size = 128>(steps, lstm_w, lstm_r, lstm_b, , h, c)
    state = Reshape(states, flat)
    x5 = Relu(state)
    logit = Gemm(x5, out_w, out_b)
    probability = Sigmoid(logit)
}
"""


def load_published_weights() -> dict[str, np.ndarray]:
    """Return the 8 kHz tensors of the installed `silero-vad` package, by name."""
    model_path = distribution("silero-vad").locate_file("silero_vad/data/silero_vad.onnx")
    model = onnx.load(str(model_path))
    subgraphs = [attribute.g for node in model.graph.node for attribute in node.attribute]
    return {
        tensor.name.removeprefix(WEIGHT_NAME_PREFIX): numpy_helper.to_array(tensor)
        for subgraph in subgraphs
        for tensor in subgraph.initializer
        if tensor.name.startswith(WEIGHT_NAME_PREFIX)
    }


def convert_kernel_to_matrix(kernel: np.ndarray, position_count: int, stride: int) -> np.ndarray:
    """Return a padded width-3 convolution as a matrix from (position, channel) to (position, channel)."""
    starts = range(0, position_count, stride)
    output_channel_count, input_channel_count, _ = kernel.shape
    matrix = np.zeros((position_count + 2, input_channel_count, len(starts), output_channel_count), np.float32)
    for output_index, start in enumerate(starts):
        matrix[start : start + 3, :, output_index] = kernel.T
    return matrix[1:-1].reshape(position_count * input_channel_count, -1)


def reorder_lstm_gates(weight: np.ndarray) -> np.ndarray:
    """Reorder an LSTM weight from PyTorch's gate order to ONNX's."""
    input_gate, forget_gate, cell_gate, output_gate = np.split(weight, 4)
    return np.concatenate([input_gate, output_gate, forget_gate, cell_gate])[None]


def build_network() -> bytes:
    """Return the serialised batched graph."""
    published_weights = load_published_weights()
    fourier_basis = published_weights["stft.forward_basis_buffer"][:, 0].T
    cosines, sines = np.split(fourier_basis, 2, axis=1)
    lstm_biases = [reorder_lstm_gates(published_weights[f"decoder.rnn.bias_{suffix}"]) for suffix in ("ih", "hh")]
    weights = {
        "cosines": cosines,
        "sines": sines,
        "lstm_w": reorder_lstm_gates(published_weights["decoder.rnn.weight_ih"]),
        "lstm_r": reorder_lstm_gates(published_weights["decoder.rnn.weight_hh"]),
        "lstm_b": np.hstack(lstm_biases),
        "out_w": published_weights["decoder.decoder.2.weight"][0],
        "out_b": published_weights["decoder.decoder.2.bias"],
    }
    for layer, (position_count, stride) in enumerate(ENCODER_LAYERS):
        prefix = f"encoder.{layer}.reparam_conv"
        weights[f"w{layer}"] = convert_kernel_to_matrix(published_weights[f"{prefix}.weight"], position_count, stride)
        weights[f"b{layer}"] = np.tile(published_weights[f"{prefix}.bias"], math.ceil(position_count / stride))
    model = parser.parse_model(GRAPH)
    model.graph.initializer.extend(numpy_helper.from_array(value, name) for name, value in weights.items())
    return model.SerializeToString()


if __name__ == "__main__":
    NETWORK_PATH.write_bytes(build_network())
