"""Traces for texts: from the cache where it has them, else from the host."""

import json
from collections.abc import Callable, Iterator, Sequence
from importlib.metadata import version
from typing import Any

from memlens.base.bounded import Bounded
from memlens.base.cache import TRACES, Store, recall, remember
from memlens.base.errors import MemlensError
from memlens.base.progress import Progress, silent
from memlens.base.sequences import batches
from memlens.config.settings import Settings
from memlens.inference.messages import (
    Answer,
    AnyJob,
    Backend,
    Blanks,
    ModelSpec,
    Name,
    Request,
    Score,
    ask,
)
from memlens.inference.trace import Encoding, Trace, trace_key
from memlens.models.folders import weight_bytes
from memlens.models.resolve import Model, ModelSet

# About a batch a request, which sets how often progress moves and how much an interrupt loses.
_REQUEST_CHARACTERS = {"cpu": 2_400, "mps": 16_000, "cuda": 64_000}
# Naming takes many small passes, which more texts must share. Its requests are this much larger.
_NAMING_REQUESTS = 6
_KEPT_NAMED = 5_000
# Raise this when the search would choose other names.
NAMING_VERSION = 1


class ModelChanged(MemlensError):
    """A model's folder was overwritten while the model was in use."""


class Tracer:
    """Runs a set of models through a backend, and caches their answers. They load on first need."""

    def __init__(
        self, models: ModelSet, backend: Backend, settings: Settings, *, cache: bool
    ) -> None:
        self.store = Store(settings.cache_gb)
        self.models, self._backend = models, backend
        self._device, self._precision = settings.device, settings.precision
        self._use_cache = cache
        self.on_notice: Callable[[str], object] = lambda _notice: None
        self.before_loading: Callable[[], object] = lambda: None
        self._notice = ""
        self._named: Bounded[str, bytes] = Bounded(_KEPT_NAMED)  # traces, where none is cached
        # Whether asking each model in turn about a little text costs no more than about much.
        self.can_alternate = not backend.is_parallel
        self._loaded: set[Model] = set()
        options = {"device": self._device, "precision": self._precision}
        self._machine = f"{backend.place} {version('torch')} {options}"
        # What the host chose last time on this machine, so that a warm run loads no model.
        self._modes = {m: recall("modes", self._machine + m.identity) for m in models.all}
        self._costs = {model: weight_bytes(model.folder) for model in models.all}

    @property
    def mode(self) -> str | None:
        """The target's device and arithmetic, such as "cpu bf16"."""
        return self._modes[self.models.target]

    def mode_of(self, model: Model) -> str | None:
        return self._modes.get(model)

    @property
    def request_characters(self) -> int:
        return _REQUEST_CHARACTERS[(self.mode or "cpu").split()[0]]

    @property
    def is_loaded(self) -> bool:
        return self._loaded.issuperset(self.models.all)

    def load(self, progress: Progress = silent) -> None:
        for model in self.models.all:
            self._load(model, progress)

    def unload(self) -> None:
        """The models load again when they are next needed."""
        self._loaded.clear()
        self._backend.release()

    def trace(
        self, texts: Sequence[str], progress: Progress = silent, models: Sequence[Model] = ()
    ) -> list[tuple[Trace, ...]]:
        """For each text, the target's trace and then each reference's, or those of `models`."""
        return list(self.stream(texts, progress, models))

    def stream(
        self,
        texts: Sequence[str],
        progress: Progress = silent,
        models: Sequence[Model] = (),
        *,
        encoding: Encoding = "own",
        are_openings: bool = False,
    ) -> Iterator[tuple[Trace, ...]]:
        """As `trace`, but each stays packed until it is taken."""
        self.require_current()
        found = {m: self._cached(m, texts, encoding) for m in models or self.models.all}
        missing = {m: sorted({t for t in texts if t not in found[m]}, key=len) for m in found}
        total = sum(self._costs[m] * len(text) for m in missing for text in missing[m])
        done = 0
        for model, todo in missing.items():
            if todo and model not in self._loaded:
                self._load(model, progress)
                # A cache from another machine, or another torch, is found once the mode is known.
                found[model] |= self._cached(model, todo, encoding)
                todo = [text for text in todo if text not in found[model]]
            groups = list(batches(todo, self.request_characters, len))
            jobs = (Score(group, encoding, are_openings) for group in groups)
            replies = self._backend.ask_each(self._request(model, job) for job in jobs)
            for group in groups:
                progress("Scoring", done / total)
                results = self._result(model, next(replies))
                found[model] |= self._keep(model, group, results, encoding)
                done += self._costs[model] * sum(map(len, group))
        return (tuple(Trace.unpack(found[model][text]) for model in found) for text in texts)

    def name(self, texts: Sequence[Blanks], progress: Progress = silent) -> list[list[str] | None]:
        """Have the target name each text's variables. It is read in the same pass, for `trace`."""
        self.require_current()
        model, found = self.models.target, self._cached_names(texts)
        if len(found) < len(set(texts)) and model not in self._loaded:
            self._load(model, progress)
            found = self._cached_names(texts)
        todo = [text for text in dict.fromkeys(texts) if text not in found]
        limit = _NAMING_REQUESTS * self.request_characters
        groups = [*batches(todo, limit, lambda text: sum(map(len, text.pieces)))]
        replies = self._backend.ask_each(self._request(model, Name(group)) for group in groups)
        for done, group in enumerate(groups):
            progress("Scoring", done / len(groups))
            for text, result in zip(group, self._result(model, next(replies)), strict=True):
                found[text] = result and result[0]
                if result:
                    self._named[filled := text.filled(result[0])] = result[1]
                    self._keep(model, [filled], [result[1]], "own")
                if key := self._names_key(text):
                    self.store.put(TRACES, key, json.dumps(found[text]).encode())
        return [found[text] for text in texts]

    def _cached_names(self, texts: Sequence[Blanks]) -> dict[Blanks, list[str] | None]:
        stored = ((t, self.store.get(TRACES, key)) for t in texts if (key := self._names_key(t)))
        return {text: json.loads(names) for text, names in stored if names}

    def _names_key(self, text: Blanks) -> str | None:
        mode = self.cache_mode(model := self.models.target)
        return mode and trace_key(model.identity, mode, f"names {NAMING_VERSION}\0{text!r}")

    def _load(self, model: Model, progress: Progress) -> None:
        if model not in self._loaded:
            if not self._loaded:
                self.before_loading()
            progress(f"Loading {model.title}", None)
            self.ask(model, Score([]))
            self._loaded.add(model)

    def cache_mode(self, model: Model) -> str | None:
        """The numeric mode under which this model's results are cached, if they are."""
        mode = self._modes.get(model) if self._use_cache else None
        # fp32 agrees across devices far more closely than any half-width mode does with itself.
        return "fp32" if mode and mode.endswith("fp32") else mode

    def joint_key(self, text: str, encoding: Encoding, models: Sequence[Model] = ()) -> str | None:
        """Key what follows from these models' traces of a text, or all's, if those are cached."""
        wanted = [model for model in self.models.all if model in models or not models]
        modes = [(model, mode) for model in wanted if (mode := self.cache_mode(model))]
        keys = (trace_key(model.identity, mode, "", encoding) for model, mode in modes)
        return "".join([*keys, text]) if len(modes) == len(wanted) else None

    def _cached(self, model: Model, texts: Sequence[str], encoding: Encoding) -> dict[str, bytes]:
        if (mode := self.cache_mode(model)) is None:
            has_named = (model, encoding) == (self.models.target, "own")
            return {text: self._named[text] for text in texts if has_named and text in self._named}
        found = (
            (text, self.store.get(TRACES, trace_key(model.identity, mode, text, encoding)))
            for text in texts
        )
        return {text: packed for text, packed in found if packed}

    def ask(self, model: Model, job: AnyJob) -> Any:
        return self._result(model, ask(self._backend, self._request(model, job)))

    def _request(self, model: Model, job: AnyJob) -> Request:
        folder, adapter = (
            model.folder.absolute(),
            str(model.adapter.absolute()) if model.adapter else None,
        )
        stamps = tuple(stamp for _, stamp in model.stamps)
        spec = ModelSpec(str(folder), adapter, model.adapter_on, stamps, self._precision)
        return Request(job, self._device, spec)

    def _result(self, model: Model, reply: Answer[Any]) -> Any:
        self.require_current()
        self.can_alternate &= not reply.is_crowded
        if reply.notice and reply.notice != self._notice:
            self._notice = reply.notice
            self.on_notice(reply.notice)
        if (mode := f"{reply.device} {reply.mode}") != self._modes.get(model):
            self._modes[model] = mode
            if self._use_cache:
                remember("modes", self._machine + model.identity, mode)
        return reply.result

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

    def _keep(
        self, model: Model, texts: list[str], results: list[bytes], encoding: Encoding
    ) -> dict[str, bytes]:
        traces = dict(zip(texts, results, strict=True))
        if mode := self.cache_mode(model):
            for text, packed in traces.items():
                self.store.put(TRACES, trace_key(model.identity, mode, text, encoding), packed)
        return traces

    def require_current(self) -> None:
        if not self.models.is_current:
            raise ModelChanged("A model's folder changed while it was in use. Run this again.")
