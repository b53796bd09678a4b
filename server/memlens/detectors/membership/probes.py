"""SERSEM's activation probes: applying them, and keeping them on disk without pickle."""

import hashlib
import json
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
from msgspec import Struct
from msgspec.structs import asdict
from numpy.typing import NDArray
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from memlens.base.errors import MemlensError
from memlens.base.storage import as_stored, replace_keeping_backup
from memlens.detectors.membership.places import probe_path
from memlens.models.resolve import Model

FORMAT = 1  # of a probe
Floats = NDArray[np.float32]

_SCORE_VERSION = 1  # the last in which the activations, or their weights, changed
_PARTS = ("hidden_weights", "hidden_bias", "output_weights", "output_bias")


class _Head(Struct):
    format: int
    score_version: int
    model: str
    layers: list[int]
    fitted_on: list[str]
    objection: str | None


@dataclass(frozen=True, eq=False)
class Classifier:
    """One hidden layer, on one model layer's pooled activations as they come."""

    hidden_weights: Floats
    hidden_bias: Floats
    output_weights: Floats
    output_bias: Floats

    def probabilities(self, features: Floats) -> NDArray[np.float64]:
        hidden = np.maximum(features @ self.hidden_weights + self.hidden_bias, 0)
        logits = (hidden @ self.output_weights + self.output_bias)[..., 0].astype(np.float64)
        return np.asarray(np.exp(-np.logaddexp(0, -logits)))


def ensemble(classifiers: Mapping[int, Classifier], pooled: Floats) -> NDArray[np.float64]:
    """`pooled` has the shape (..., layers, features)."""
    outputs = [one.probabilities(pooled[..., layer, :]) for layer, one in classifiers.items()]
    return np.asarray(np.mean(outputs, axis=0))


@dataclass(frozen=True, eq=False)
class Probe:
    identity: str  # of the model whose activations it reads
    classifiers: Mapping[int, Classifier]  # by layer, from 0
    fitted_on: frozenset[str]  # by `text_digest`
    objection: str | None  # why it may raise no findings

    @cached_property
    def digest(self) -> str:
        tensors = sorted(self.tensors().items())
        content = b"".join(name.encode() + tensor.tobytes() for name, tensor in tensors)
        return hashlib.sha256(content).hexdigest()[:16]

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Probe) and self.digest == other.digest

    def __hash__(self) -> int:
        return hash(self.digest)

    def score(self, pooled: Floats) -> float:
        return float(ensemble(self.classifiers, pooled))

    def was_fitted_on(self, text: str) -> bool:
        return text_digest(text) in self.fitted_on

    def tensors(self) -> dict[str, Floats]:
        return {
            f"{layer}.{part}": np.ascontiguousarray(getattr(classifier, part))
            for layer, classifier in self.classifiers.items()
            for part in _PARTS
        }


def text_digest(text: str) -> str:
    """Without white space, since a method may be indented in one place and not in another."""
    return hashlib.sha256("".join(text.split()).encode()).hexdigest()[:16]


def save_probe(probe: Probe) -> tuple[Path, Path | None]:
    """Where it went, and where the probe that it replaces is kept."""
    layers, fitted_on = list(probe.classifiers), sorted(probe.fitted_on)
    head = asdict(_Head(FORMAT, _SCORE_VERSION, probe.identity, layers, fitted_on, probe.objection))
    path = probe_path(probe.identity)
    return path, replace_keeping_backup(path, save(probe.tensors(), {"memlens": json.dumps(head)}))


def usable_probe(model: Model) -> Probe:
    """The model's probe, if it is fit to raise findings."""
    path = probe_path(model.identity)
    if not path.exists():
        raise MemlensError(
            f"There is no probe for this revision of {model.title}. "
            "Fit one with `memlens probe DATA.jsonl`, or choose another method."
        )
    probe = read_probe(path)
    if probe.identity != model.identity:
        raise MemlensError(f"{path} is for another model. Move it away, and fit a new probe.")
    if probe.objection:
        raise MemlensError(
            f"The probe for {model.title} cannot raise findings. {probe.objection} "
            "Fit it on enough data that differs only in membership, or choose another method."
        )
    return probe


def read_probe(path: Path) -> Probe:
    try:
        with safe_open(path, "numpy") as file:
            head = as_stored(json.loads(file.metadata()["memlens"]), _Head, path, FORMAT)
            if head.score_version != _SCORE_VERSION:
                raise MemlensError(f"{path} is for another score version. Upgrade memlens.")
            classifiers = {
                layer: Classifier(*(file.get_tensor(f"{layer}.{part}") for part in _PARTS))
                for layer in head.layers
            }
        return Probe(head.model, classifiers, frozenset(head.fitted_on), head.objection)
    except (SafetensorError, OSError, KeyError, TypeError, ValueError, AttributeError) as error:
        raise MemlensError(
            f"The probe {path} is damaged ({error}). Run `memlens probe` again."
        ) from error
