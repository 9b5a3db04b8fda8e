"""The default network: the first layers of Whisper's encoder, pooled over the voiced frames."""

import hashlib
import math
import os
from collections.abc import Mapping
from pathlib import Path

import torch
from huggingface_hub import hf_hub_download
from safetensors.torch import load_file
from torch import Tensor, nn
from torch.nn import functional

from moodline.errors import MoodlineError
from moodline.features.whisper_mel import BANDS

PRETRAINED = "openai/whisper-tiny"
PRETRAINED_SHA256 = "7ebd0e69e78190ffe1438491fa05cc1f5c1aa3a4c4db3bc1723adbb551ea2395"
HEAD_WIDTH = 64
LEVEL = 0.8  # log10 power at which Whisper usually meets speech
FLOOR = -4.7


def load_pretrained_weights() -> dict[str, Tensor]:
    """Return Whisper's weights from MOODLINE_PRETRAINED or the Hugging Face hub, checked by hash."""
    directory = os.environ.get("MOODLINE_PRETRAINED")
    try:
        path = (
            Path(directory, "model.safetensors")
            if directory
            else Path(hf_hub_download(PRETRAINED, "model.safetensors"))
        )
        with path.open("rb") as file:
            digest = hashlib.file_digest(file, "sha256").hexdigest()
    except OSError as error:
        raise MoodlineError(
            f"Training starts from {PRETRAINED}, which could not be fetched. "
            f"Put its model.safetensors in a directory and name that in MOODLINE_PRETRAINED. ({error})"
        ) from error
    if digest != PRETRAINED_SHA256:
        raise MoodlineError(f"{path} is not the published {PRETRAINED}: its SHA-256 differs.")
    return load_file(path)


class Layer(nn.Module):
    """A transformer layer. Its attribute names are those of the published weights."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.heads = width // HEAD_WIDTH
        self.self_attn_layer_norm = nn.LayerNorm(width)
        self.final_layer_norm = nn.LayerNorm(width)
        self.self_attn = nn.ModuleDict(
            {f"{name}_proj": nn.Linear(width, width, name != "k") for name in ("q", "k", "v", "out")}
        )
        self.fc1 = nn.Linear(width, 4 * width)
        self.fc2 = nn.Linear(4 * width, width)

    def forward(self, x: Tensor) -> Tensor:
        """Return the layer's output for (batch, frames, width)."""
        normed = self.self_attn_layer_norm(x)
        split = (x.shape[0], -1, self.heads, HEAD_WIDTH)
        q, k, v = (self.self_attn[f"{name}_proj"](normed).reshape(split).transpose(1, 2) for name in "qkv")
        x = x + self.self_attn["out_proj"](functional.scaled_dot_product_attention(q, k, v).transpose(1, 2).flatten(2))
        return x + self.fc2(functional.gelu(self.fc1(self.final_layer_norm(x))))


class Encoder(nn.Module):
    """Whisper's convolutions and first layers, with statistics pooling."""

    positions: Tensor

    def __init__(self, weights: Mapping[str, Tensor], layer_count: int, max_frames: int) -> None:
        super().__init__()
        state = {name.removeprefix("model.encoder."): value.float() for name, value in weights.items()}
        self.width = len(state["conv1.bias"])
        self.outputs = 2 * self.width * (layer_count + 1)
        # The convolutions are kept as matrix products, which ONNX Runtime can run in 8 bits.
        self.conv1 = nn.Linear(3 * BANDS, self.width)
        self.conv2 = nn.Linear(3 * self.width, self.width)
        self.layers = nn.ModuleList(Layer(self.width) for _ in range(layer_count))
        state["conv1.bias"] = state["conv1.bias"] + state["conv1.weight"][:, BANDS:].sum((1, 2)) * _scale_features(
            torch.tensor(FLOOR)
        )
        state["conv1.weight"] = state["conv1.weight"][:, :BANDS].transpose(1, 2).flatten(1)
        state["conv2.weight"] = state["conv2.weight"].transpose(1, 2).flatten(1)
        self.load_state_dict({name: state[name] for name in self.state_dict()})
        self.register_buffer("positions", state["embed_positions.weight"][: max_frames // 2].clone())

    def forward(self, mel: Tensor) -> Tensor:
        """Return each stage's mean and SD over the voiced frames, from (batch, frames, 62) log10 mel powers."""
        mel = mel[:, : mel.shape[1] // 4 * 4]
        power = torch.exp(mel * math.log(10)).sum(2, keepdim=True)
        # Weighting power by itself gives a level that does not depend on the length of the pauses.
        level = (power * power).sum(1, keepdim=True) / power.sum(1, keepdim=True)
        x = _scale_features((mel - torch.log10(level) + LEVEL).clamp(min=FLOOR))
        x = functional.gelu(self.conv2(_stack_neighbours(functional.gelu(self.conv1(_stack_neighbours(x, 1))), 2)))
        voiced = torch.sigmoid(3 * (torch.log10(_halve_frame_rate(power) / level) + 2.2))
        pooled = _pool_frames(x, voiced)
        x = x + self.positions[: x.shape[1]]
        for depth, layer in enumerate(self.layers):
            if depth == 1:  # later layers lose little at 25 frames a second, and cost half
                x = _halve_frame_rate(x)
                voiced = _halve_frame_rate(voiced)
            x = layer(x)
            pooled += _pool_frames(x, voiced)
        return torch.cat(pooled, 1)


def _halve_frame_rate(x: Tensor) -> Tensor:
    return (x[:, ::2] + x[:, 1::2]) / 2


def _pool_frames(x: Tensor, voiced: Tensor) -> list[Tensor]:
    weights = (voiced / voiced.sum(1, keepdim=True)).transpose(1, 2)
    mean = weights @ x
    centred = x - mean
    return [mean[:, 0], ((weights @ (centred * centred))[:, 0] + 1e-6).sqrt()]


def _scale_features(log_power: Tensor) -> Tensor:
    return (log_power + 4) / 4


def _stack_neighbours(x: Tensor, stride: int) -> Tensor:
    padded = torch.cat([x[:, :1], x, x[:, -1:]], 1)
    return torch.cat([padded[:, :-2:stride], padded[:, 1:-1:stride], padded[:, 2::stride]], 2)
