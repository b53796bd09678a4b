"""The host's requests, and the models that it keeps loaded to answer them."""

import gc
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch
import transformers

from memlens.errors import MemlensError
from memlens.model.engine.loading import free_bytes, inspect_weights
from memlens.model.engine.precision import choose_device, fast_modes
from memlens.model.engine.prose import ProseModel
from memlens.model.engine.scorer import Scorer
from memlens.model.folders import has_tokenizer
from memlens.model.frames import Frame

_PROSE_OPS = {"reword": "encoder-decoder model", "distances": "embedding model"}
_WORKING_BYTES = 500_000_000
_MIXED_BYTES_PER_PARAMETER = 2.6  # embeddings and norms stay in fp32


class Engine:
    def __init__(self, checkpoint: Callable[[], None]) -> None:
        transformers.logging.set_verbosity_error()
        transformers.logging.disable_progress_bar()
        self._checkpoint = checkpoint
        self._loaded: dict[str, Any] = {}

    def answer(self, request: Frame) -> Any:
        if request["op"] == "hardware":
            return _hardware(request["device"])
        try:
            if request["op"] in _PROSE_OPS:
                return self._prose(**request)
            scorer = self._scorer(request["model"])
            reply, adapter = {"device": scorer.device, "mode": scorer.mode}, request["adapter_on"]
            if request["op"] == "continue":
                return reply | {"answers": scorer.write(request["prompts"], adapter=adapter)}
            if request["op"] == "pool":
                pooled = scorer.pool(request["text"], request["weights"], adapter=adapter)
                return reply | {"layers": len(pooled), "pooled": pooled.numpy().tobytes()}
            traces = scorer.trace(request["texts"], adapter=adapter)
            return reply | {"traces": [trace.columns() for trace in traces]}
        except (MemoryError, RuntimeError) as error:
            if not isinstance(error, MemoryError) and "memory" not in str(error).lower():
                raise
            raise MemlensError(
                "The model ran out of memory. Close other programs, choose a smaller model "
                "(`memlens models`), or leave the GPU with --device cpu."
            ) from error

    def _scorer(self, spec: Frame) -> Scorer:
        key = repr(sorted(spec.items()))
        if key not in self._loaded:
            with _loading(spec, "causal language model"):
                self._loaded[key] = self._load(spec)
        scorer: Scorer = self._loaded[key]
        scorer.checkpoint = self._checkpoint
        return scorer

    def _prose(self, op: str, model: Frame, adapter_on: bool, **arguments: Any) -> Frame:
        key, device = repr((op, sorted(model.items()))), choose_device(model["device"])
        if key not in self._loaded:
            with _loading(model, _PROSE_OPS[op]):
                self._make_room(model["folder"], device, 4 * inspect_weights(model["folder"])[0])
                self._loaded[key] = ProseModel(model["folder"], op, device)
        answer = getattr(self._loaded[key], op)(**arguments)
        return {"device": device, "mode": "fp32", "answer": answer}

    def _load(self, spec: Frame) -> Scorer:
        device = choose_device(spec["device"])
        modes = {"auto": fast_modes(device), "mixed": fast_modes(device) or ["bf16"], "fp32": []}[
            spec["precision"]
        ]
        folder, adapter = spec["folder"], spec["adapter"]
        tokenizer = adapter if adapter and has_tokenizer(Path(adapter)) else folder
        parameters, stored_dtype = inspect_weights(folder)
        self._make_room(folder, device, parameters * (_MIXED_BYTES_PER_PARAMETER if modes else 4))
        return Scorer(folder, adapter, tokenizer, device, stored_dtype, modes)

    def _make_room(self, folder: str, device: str, weight_bytes: float) -> None:
        """Models that do not fit together take turns."""
        needed = weight_bytes + _WORKING_BYTES
        while self._loaded and free_bytes(device) < needed:
            del self._loaded[next(iter(self._loaded))]
            gc.collect()
            if device != "cpu":
                getattr(torch, device).empty_cache()
        if (free := free_bytes(device)) < needed:
            elsewhere = "" if device == "cpu" else ", or use --device cpu"
            raise MemlensError(
                f"The model in {folder} needs about {needed / 1e9:.1f} GB of {device} memory, and "
                f"{free / 1e9:.1f} GB is free. Close other programs, or choose a smaller model "
                f"(`memlens models`){elsewhere}."
            )


@contextmanager
def _loading(spec: Frame, kind: str) -> Iterator[None]:
    try:
        yield
    except (MemlensError, MemoryError, torch.OutOfMemoryError):
        raise
    except Exception as error:
        cause = str(error).strip().split("\n")[0]
        raise MemlensError(
            f"Cannot load {spec['adapter'] or spec['folder']}: {cause} memlens needs a whole "
            f"{kind} of a kind that transformers supports without remote code."
        ) from error


def _hardware(requested: str) -> Frame:
    device = choose_device(requested)
    gpu_bytes = 0
    if device == "cuda":
        gpu_bytes = torch.cuda.get_device_properties(0).total_memory
    elif device == "mps":
        gpu_bytes = torch.mps.recommended_max_memory()
    return {
        "device": device,
        "gpu_gb": gpu_bytes / 1e9,
        "free_gb": free_bytes(device) / 1e9,
        "fast_modes": fast_modes(device),
        "torch": str(torch.__version__),
        "transformers": transformers.__version__,
    }
