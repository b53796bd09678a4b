"""Traces for texts: from the cache where it has them, else from the host."""

from collections.abc import Callable, Iterator, Sequence
from importlib.metadata import version
from typing import Any

from memlens.errors import MemlensError
from memlens.model.cache import DEFAULT_GB, TRACES, Store, recall, remember, trace_key
from memlens.model.client import Host
from memlens.model.folders import weight_bytes
from memlens.model.frames import Frame
from memlens.model.resolve import Model, Pair
from memlens.model.trace import Trace
from memlens.progress import Progress, silent

# About a batch a request, which sets how often progress moves and how much an interrupt loses.
_REQUEST_CHARACTERS = {"cpu": 2_400, "mps": 16_000, "cuda": 64_000}


class ModelChanged(MemlensError):
    """A model's folder was overwritten while the model was in use."""


class Tracer:
    def __init__(
        self,
        pair: Pair,
        host: Host,
        device: str,
        precision: str,
        *,
        cache: bool,
        cache_gb: float = DEFAULT_GB,
    ) -> None:
        self.store = Store(cache_gb)
        self._pair = pair
        self._host = host
        self._options = {"device": device, "precision": precision}
        self._use_cache = cache
        self._loaded: set[Model] = set()
        self._machine = f"{host.place} {version('torch')} {self._options}"
        # What the host chose last time on this machine, so that a warm run loads no model.
        self._modes = {m: recall("modes", self._machine + m.identity) for m in pair.models}
        self._costs = {model: weight_bytes(model.folder) for model in pair.models}

    @property
    def mode(self) -> str | None:
        """The target's device and arithmetic, such as "cpu bf16"."""
        return self._modes[self._pair.target]

    @property
    def request_characters(self) -> int:
        return _REQUEST_CHARACTERS[(self.mode or "cpu").split()[0]]

    @property
    def is_loaded(self) -> bool:
        return self._loaded.issuperset(self._pair.models)

    def load(self, progress: Progress = silent) -> None:
        for model in self._pair.models:
            self._load(model, progress)

    def unload(self) -> None:
        """The models load again when they are next needed."""
        self._loaded.clear()
        self._host.release()

    def trace(
        self, texts: Sequence[str], progress: Progress = silent, models: Sequence[Model] = ()
    ) -> list[tuple[Trace, ...]]:
        """For each text, the target's trace and then each reference's, or those of `models`."""
        return list(self.stream(texts, progress, models))

    def stream(
        self, texts: Sequence[str], progress: Progress = silent, models: Sequence[Model] = ()
    ) -> Iterator[tuple[Trace, ...]]:
        """As `trace`, but each stays packed until it is taken."""
        self._require_current()
        found = {model: self._cached(model, texts) for model in models or self._pair.models}
        missing = {m: sorted({t for t in texts if t not in found[m]}, key=len) for m in found}
        total = sum(self._costs[m] * len(text) for m in missing for text in missing[m])
        done = 0
        for model, todo in missing.items():
            if todo and model not in self._loaded:
                self._load(model, progress)
                # A cache from another machine, or another torch, is found once the mode is known.
                found[model] |= self._cached(model, todo)
                todo = [text for text in todo if text not in found[model]]
            batches = list(groups(todo, self.request_characters))
            requests = (self._request(model, "trace", texts=group) for group in batches)
            replies = self._host.ask_each(requests)
            for group in batches:
                progress("Scoring", done / total)
                found[model] |= self._keep(model, group, self._noted(model, next(replies)))
                done += self._costs[model] * sum(map(len, group))
        return (tuple(Trace.unpack(found[model][text]) for model in found) for text in texts)

    def _load(self, model: Model, progress: Progress) -> None:
        if model not in self._loaded:
            progress(f"Loading {model.title}", None)
            self.ask(model, "trace", texts=[])
            self._loaded.add(model)

    def cache_mode(self, model: Model) -> str | None:
        """The numeric mode under which this model's results are cached, if they are."""
        mode = self._modes.get(model) if self._use_cache else None
        # fp32 agrees across devices far more closely than any half-width mode does with itself.
        return "fp32" if mode and mode.endswith("fp32") else mode

    def _cached(self, model: Model, texts: Sequence[str]) -> dict[str, bytes]:
        if (mode := self.cache_mode(model)) is None:
            return {}
        keys = {text: trace_key(model.identity, mode, text) for text in texts}
        return {
            text: packed for text, key in keys.items() if (packed := self.store.get(TRACES, key))
        }

    def ask(self, model: Model, op: str, **payload: Any) -> Any:
        return self._noted(model, self._host.ask(self._request(model, op, **payload)))

    def _request(self, model: Model, op: str, **payload: Any) -> Frame:
        spec = {
            **self._options,
            "stamps": [stamp for _, stamp in model.stamps],  # so that new weights are loaded anew
            "folder": str(model.folder.absolute()),
            "adapter": str(model.adapter.absolute()) if model.adapter else None,
        }
        return {"op": op, "model": spec, "adapter_on": model.adapter_on, **payload}

    def _noted(self, model: Model, reply: Frame) -> Frame:
        self._require_current()
        if (mode := f"{reply['device']} {reply['mode']}") != self._modes.get(model):
            self._modes[model] = mode
            if self._use_cache:
                remember("modes", self._machine + model.identity, mode)
        return reply

    def remembered(self, model: Model, topic: str, key: str, work: Callable[[], bytes]) -> bytes:
        """A model's answer from the cache, or else from `work`, which may first learn the mode."""

        def full_key() -> str | None:
            mode = self.cache_mode(model)
            return mode and f"{model.identity} {mode} {key}"

        content = self.store.get(topic, known) if (known := full_key()) else None
        if content is None:
            content = work()
            if known := full_key():
                self.store.put(topic, known, content)
        return content

    def _keep(self, model: Model, texts: list[str], reply: Frame) -> dict[str, bytes]:
        traces = dict(zip(texts, reply["traces"], strict=True))
        if mode := self.cache_mode(model):
            for text, packed in traces.items():
                self.store.put(TRACES, trace_key(model.identity, mode, text), packed)
        return traces

    def _require_current(self) -> None:
        if not self._pair.is_current:
            raise ModelChanged("A model's folder changed while it was in use. Run this again.")


def groups(texts: Sequence[str], characters: int) -> Iterator[list[str]]:
    """Runs of at most this many characters, or of one longer text."""
    group: list[str] = []
    size = 0
    for text in texts:
        if group and size + len(text) > characters:
            yield group
            group, size = [], 0
        group.append(text)
        size += len(text)
    if group:
        yield group
