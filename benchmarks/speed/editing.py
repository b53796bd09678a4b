"""The language server under a typist: in a long file, during an audit, and for a long time."""

import random
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing
from itertools import count, islice
from statistics import median
from textwrap import dedent
from typing import NamedTuple

import numpy as np
from tokenizers import Tokenizer

from benchmarks.scoring import PROFILE
from benchmarks.speed import plain, rig, tiny
from benchmarks.speed.rig import Figures
from benchmarks.speed.window import Window
from memlens.syntax.functions import Function
from memlens.syntax.masks import sersem
from memlens.syntax.masks.novelty import novelty_mask
from memlens.syntax.outline import Outliner

_SMALL_PAIR = ("--model", "pythia-70m", "--reference", "pythia-160m")
_URI = "untitled:edited"
_FUNCTIONS, _EDITS_EACH = 10, 4


class Edits(NamedTuple):
    first: list[float]  # seconds, for each function
    later: list[float]
    peak_gb: float


def typing(text: str, function: Function, seed: int) -> Iterator[str]:
    """The text as a comment is typed at the end of a seeded line of the function."""
    ends = [n for n in range(function.start, function.end) if text[n] == "\n"]
    at = random.Random(seed).choice([end for end in ends if text[end - 1] != "\\"])
    return (f"{text[:at]}  # note {number}{text[at:]}" for number in count(seed * 1_000))


def _long_file() -> tuple[str, list[Function]]:
    file = rig.long_file()
    return file.read_text(), [f for f in rig.functions_in([file]) if f.is_scorable]


def _high(seconds: Sequence[float]) -> float:
    return float(np.quantile(seconds, 0.95))


def edit_times(*settings: Sequence[str]) -> list[Edits]:
    """Time the same edits under each list of options. The windows take turns, by function."""
    text, functions = _long_file()
    with ExitStack() as stack:
        places = [stack.enter_context(rig.scratch(with_index=True)) for _ in settings]
        windows = []
        for place, options in zip(places, settings, strict=True):
            window = stack.enter_context(closing(Window(place, "--model", PROFILE, *options)))
            window.open(_URI, text)
            window.rest()
            windows.append(window)
        times: dict[Window, list[list[float]]] = {window: [] for window in windows}
        for seed, function in enumerate(random.Random(0).sample(functions, _FUNCTIONS)):
            for window in reversed(windows) if seed % 2 else windows:
                versions = islice(typing(text, function, seed), _EDITS_EACH)
                times[window].append([window.edit({_URI: version}) for version in versions])
                window.rest()
        return [
            Edits(
                first=[own[0] for own in times[window]],
                later=[seconds for own in times[window] for seconds in own[1:]],
                peak_gb=sum(map(rig.peak_gb, [window.process, *place.hosts()])),
            )
            for window, place in zip(windows, places, strict=True)
        ]


def long_file() -> Figures:
    (text, functions), ((first, later, peak),) = _long_file(), edit_times(())
    texts = [function.text for function in functions]
    folders = [model.folder for model in rig.default_models().all]
    runs = (plain.score(plain.logits_of(plain.load(f)), plain.encode(f, texts)) for f in folders)
    return {
        "lines": text.count("\n"),
        "functions": len(functions),
        "baseline": sum(seconds for _, seconds in runs),
        "first": median(first),
        "slowest first": max(first),
        "later": median(later),
        "slowest later": max(later),
        "peak": peak,
    }


def tree_and_masks() -> Figures:
    """Tokenizing is the host's work, so it is left out of both sides."""
    tokenizer = Tokenizer.from_file(str(rig.default_models().target.folder / "tokenizer.json"))

    def timed(outliner: Outliner, text: str, known: set[str], by_sersem: bool) -> float:
        started = time.perf_counter()
        functions = outliner.outline(text).functions
        new = [f for f in functions if f.is_scorable and f.key not in known]
        outlined = time.perf_counter() - started
        tokens = [tokenizer.encode(function.text).tokens for function in new]
        sersem.character_mask.cache_clear()
        started = time.perf_counter()
        for function, own in zip(new, tokens, strict=True):
            sersem.character_mask(function.snippet) if by_sersem else novelty_mask(own)
        return outlined + time.perf_counter() - started

    (text, functions), outliner = _long_file(), Outliner("a.py")
    figures: Figures = {}
    known = {function.key for function in functions}
    for name, by_sersem in (("", False), ("sersem ", True)):
        updates, redoings = [], []
        for seed, function in enumerate(random.Random(0).sample(functions, _FUNCTIONS)):
            outliner.outline(text)
            versions = list(islice(typing(text, function, seed), _EDITS_EACH))
            updates += [timed(outliner, version, known, by_sersem) for version in versions]
            redoings.append(timed(Outliner("a.py"), versions[0], set(), by_sersem))
        figures |= {f"{name}update": median(updates), f"{name}redo": median(redoings)}
    return figures


def during_an_audit() -> Figures:
    (function,) = _short_functions(1)
    figures: Figures = {}
    versions = typing(function.text, function, 0)
    scratch = rig.scratch(rig.source_files(), with_index=True)
    with scratch as place, closing(Window(place, *_SMALL_PAIR)) as window:
        window.open(_URI, function.text)
        window.edit({_URI: next(versions)})
        for phase in ("idle", "audit"):
            if phase == "audit":
                window.request("workspace/executeCommand", command="memlens.auditWorkspace")
            hovers, edits = [], []
            for _ in range(40):
                for _ in range(15):
                    time.sleep(0.04)
                    hovers.append(window.hover(_URI, 1))
                edits.append(window.edit({_URI: next(versions)}))
            figures |= {f"{phase} hover": _high(hovers), f"{phase} edit": _high(edits)}
        assert window.audit == "running"
    return figures


def _short_functions(number: int) -> list[Function]:
    """Each as a document of its own."""
    texts = (dedent(text) + "\n" for text in rig.scorable_texts(rig.first_files(400)))
    found = (Outliner("a.py").outline(text).functions for text in texts if 350 < len(text) < 600)
    return list(islice((own[0] for own in found if len(own) == 1), number))


def many_edits() -> Figures:
    """Twenty documents change at once, so that the run is not all debounce."""
    options = "--model", "pythia-70m", "--reference", str(tiny.pair()[0])
    functions = {f"untitled:{n}": function for n, function in enumerate(_short_functions(20))}
    versions = {uri: typing(f.text, f, n) for n, (uri, f) in enumerate(functions.items())}
    figures: Figures = {}
    with rig.scratch(with_index=True) as place, closing(Window(place, *options)) as window:
        for uri, function in functions.items():
            window.open(uri, function.text)
        (host,) = place.hosts()
        for done in range(20, 2_001, 20):
            window.edit({uri: next(own) for uri, own in versions.items()})
            if done in (200, 1_000, 2_000):
                figures[f"server at {done}"] = window.process.memory_info().rss / 1e9
                figures[f"host at {done}"] = host.memory_info().rss / 1e9
        with closing(Window(place, *options)) as second:
            second.open(_URI, next(versions["untitled:0"]))
            figures |= {"hosts": len(place.hosts()), "shared": host.memory_info().rss / 1e9}
    return figures
