"""A model's activations, pooled over a text: from the cache where it has them, else the host."""

import json
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from memlens.inference.messages import Pool
from memlens.inference.tracer import Tracer
from memlens.models.resolve import Model

# Raise this when a change to pooling makes cached activations wrong.
_VERSION = 2
_HEADER_BYTES = 4


def pool(tracer: Tracer, model: Model, text: str, weights: Sequence[float]) -> NDArray[np.float32]:
    """For each layer, the plain mean of its states and their mean under these character weights."""

    def ask() -> bytes:
        layers, pooled = tracer.ask(model, Pool(text, list(weights)))
        return bytes(layers.to_bytes(_HEADER_BYTES) + pooled)

    content = tracer.remembered(model, "activations", json.dumps([_VERSION, text, weights]), ask)
    layers = int.from_bytes(content[:_HEADER_BYTES])
    return np.frombuffer(content, np.float32, offset=_HEADER_BYTES).reshape(layers, -1)
