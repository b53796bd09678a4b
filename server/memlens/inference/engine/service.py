"""The host's requests, and the models that it keeps loaded to answer them."""

from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar

import torch
import transformers

from memlens.base.errors import MemlensError, NoRoom
from memlens.base.machine import core_quota
from memlens.config.catalog import HALF_WIDTH_SHARE
from memlens.inference.engine.devices import choose_device, keep_fp32_exact
from memlens.inference.engine.loading import inspect_weights
from memlens.inference.engine.memory import free_bytes, give_back, is_out_of_memory
from memlens.inference.engine.precision import NotFinite, fast_modes
from memlens.inference.engine.prefixes import share_budget
from memlens.inference.engine.prose import ProseModel
from memlens.inference.engine.scorer import Scorer
from memlens.inference.messages import (
    Answer,
    Embed,
    Hardware,
    Inspect,
    ModelSpec,
    Name,
    Pool,
    Render,
    Request,
    Reword,
    Score,
    Urgency,
    Write,
)
from memlens.models.folders import has_tokenizer

T = TypeVar("T")

_WORKING_BYTES = 500_000_000


class Engine:
    """One request runs at a time, though another may be waiting at a checkpoint."""

    def __init__(self, checkpoint: Callable[[], None]) -> None:
        transformers.logging.set_verbosity_error()
        transformers.logging.disable_progress_bar()
        keep_fp32_exact()
        self._checkpoint = checkpoint
        self._default_threads = torch.get_num_threads()
        self._loaded: dict[Any, Any] = {}  # by kind, form and weights
        self._users: dict[Hashable, set[Hashable]] = {}
        self._in_use: dict[Hashable, Hashable] = {}  # each unfinished request's model, by user
        self._overflowed: set[tuple[Hashable, str]] = set()  # weights, and a mode too narrow
        self._is_crowded = False

    def answer(self, request: Request, user: Hashable = None) -> Answer[Any]:
        threads = request.threads or self._default_threads
        torch.set_num_threads(min(threads, core_quota()))
        job, spec, (device, notice) = request.job, request.model, choose_device(request.device)
        if isinstance(job, Inspect) or spec is None:
            return Answer(_hardware(device), device, notice=notice)
        if not (request.may_load or any(key[-1] == _weights(spec) for key in self._loaded)):
            raise MemlensError(f"The model in {spec.folder} is not loaded.")
        try:
            if isinstance(job, Reword | Embed):
                return Answer(self._prose(job, spec, device, user), device, notice=notice)
            result, mode = self._causal(job, spec, device, request.urgency, user)
            return Answer(result, device, mode, notice, self._is_crowded)
        except (MemoryError, RuntimeError) as error:
            if not is_out_of_memory(error):
                raise
            raise NoRoom(
                "The model ran out of memory. Close other programs, choose a smaller model "
                "(`memlens models`), or leave the GPU with --device cpu."
            ) from error
        finally:
            self._in_use.pop(user, None)

    def forget(self, user: Hashable) -> None:
        """Unload the models that nobody else uses."""
        self._users = {key: users - {user} for key, users in self._users.items() if users - {user}}
        self._loaded = {key: model for key, model in self._loaded.items() if key in self._users}
        self._is_crowded = False
        self._redivide()

    def _causal(
        self,
        job: Score | Name | Render | Write | Pool,
        spec: ModelSpec,
        device: str,
        urgency: Urgency,
        user: Hashable,
    ) -> tuple[object, str]:
        """Run a job, and give its mode. A model that overflows is loaded again in the next."""
        while True:
            scorer = self.scorer(spec, device, user)
            try:
                return _run(job, scorer, spec.adapter_on, urgency), scorer.mode
            except NotFinite:
                if scorer.mode == "fp32":
                    raise
                self._overflowed.add((_weights(spec), scorer.mode.partition("+")[0]))
            self._loaded.pop(self._in_use[user], None)
            del scorer
            give_back()

    def scorer(self, spec: ModelSpec, device: str, user: Hashable = None) -> Scorer:
        """Give a model, loaded in the fastest mode that its precision setting allows."""
        fast = fast_modes(device)
        allowed = {"auto": fast, "mixed": fast or ["bf16"], "fp32": []}[spec.precision]
        modes = [mode for mode in allowed if (_weights(spec), mode) not in self._overflowed]
        folder, adapter = spec.folder, spec.adapter

        def load() -> Scorer:
            tokenizer = adapter if adapter and has_tokenizer(Path(adapter)) else folder
            parameters, stored_dtype = inspect_weights(folder)
            self._make_room(folder, device, 4 * parameters * (HALF_WIDTH_SHARE if modes else 1))
            # On some CPUs nothing is faster than fp32.
            may_widen = (device, spec.precision) == ("cpu", "auto") and bool(modes)
            fits = free_bytes(device) > 2 * 4 * parameters
            tried = modes + ["fp32"] * (may_widen and fits)
            scorer = Scorer(folder, adapter, tokenizer, device, stored_dtype, tried)
            scorer.network.on_checkpoint = self._checkpoint
            return scorer

        return self._model(spec, "causal language model", (device, *modes), load, user)

    def _prose(self, job: Reword | Embed, spec: ModelSpec, device: str, user: Hashable) -> object:
        def load() -> ProseModel:
            self._make_room(spec.folder, device, 4 * inspect_weights(spec.folder)[0])
            return ProseModel(spec.folder, device, self._checkpoint, writes=isinstance(job, Reword))

        if isinstance(job, Reword):
            return self._model(spec, "encoder-decoder model", device, load, user).reword(job)
        return self._model(spec, "embedding model", device, load, user).distances(job)

    def _model(
        self, spec: ModelSpec, kind: str, form: Hashable, load: Callable[[], T], user: Hashable
    ) -> T:
        key = kind, form, _weights(spec)
        self._users.setdefault(key, set()).add(user)
        self._in_use[user] = key
        if key not in self._loaded:
            with _loading(spec, kind):
                self._loaded[key] = load()
            self._redivide()
        model: T = self._loaded[key]
        return model

    def _redivide(self) -> None:
        """After a model has come or gone."""
        share_budget({scorer.prefixes: scorer.token_bytes for scorer in self._scorers()})
        give_back()

    def _scorers(self) -> list[Scorer]:
        return [model for model in self._loaded.values() if isinstance(model, Scorer)]

    def _drop_openings(self) -> None:
        for scorer in self._scorers():
            scorer.openings.clear()
        give_back()

    def _make_room(self, folder: str, device: str, weight_bytes: float) -> None:
        """Models that do not fit together take turns."""
        needed = weight_bytes + _WORKING_BYTES
        self._drop_openings()
        in_use = list(self._in_use.values())
        for key in [key for key in self._loaded if key not in in_use]:
            if free_bytes(device) < needed:
                del self._loaded[key]
                self._is_crowded = True
                give_back()
        if (free := free_bytes(device)) < needed:
            elsewhere = "" if device == "cpu" else ", or use --device cpu"
            raise NoRoom(
                f"The model in {folder} needs about {needed / 1e9:.1f} GB of {device} memory, and "
                f"{free / 1e9:.1f} GB is free. Close other programs, or choose a smaller model "
                f"(`memlens models`){elsewhere}."
            )


def _weights(spec: ModelSpec) -> Hashable:
    return spec.folder, spec.adapter, *spec.stamps


@contextmanager
def _loading(spec: ModelSpec, kind: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        if isinstance(error, MemlensError) or is_out_of_memory(error) or "CUDA error" in str(error):
            raise  # the fault is not the folder's
        cause = str(error).strip().split("\n")[0]
        raise MemlensError(
            f"Cannot load {spec.adapter or spec.folder}: {cause} memlens needs a whole "
            f"{kind} of a kind that transformers supports without remote code."
        ) from error


def _run(
    job: Score | Name | Render | Write | Pool, scorer: Scorer, adapter: bool, urgency: Urgency
) -> object:
    if isinstance(job, Render):
        return scorer.render(job.chats, job.tools)
    if isinstance(job, Name):
        named = scorer.name(job.texts, adapter=adapter)
        return [one and (one[0], one[1].pack()) for one in named]
    if isinstance(job, Write):
        return scorer.write(job.prompts, adapter=adapter)
    if isinstance(job, Pool):
        pooled = scorer.pool(job.text, job.weights, adapter=adapter)
        return len(pooled), pooled.numpy().tobytes()
    traces = scorer.trace(
        job.texts,
        adapter=adapter,
        is_edit=urgency == Urgency.EDIT,
        are_openings=job.are_openings,
        encoding=job.encoding,
    )
    return [trace.pack() for trace in traces]


def _hardware(device: str) -> Hardware:
    gpu_bytes = 0
    if device == "cuda":
        gpu_bytes = torch.cuda.get_device_properties(0).total_memory
    elif device == "mps":
        gpu_bytes = torch.mps.recommended_max_memory()
    libraries = f"torch {torch.__version__}, transformers {transformers.__version__}"
    return Hardware(gpu_bytes / 1e9, free_bytes(device) / 1e9, fast_modes(device), libraries)
