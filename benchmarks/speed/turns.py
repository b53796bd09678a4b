"""The audit's scoring and the baseline in turns, so that a machine's changing pace meets both."""

import random
import time
from collections import Counter

from benchmarks.speed import audits, engine, plain, rig
from benchmarks.speed.rig import Figures
from memlens.cli.options import announce_download
from memlens.config.settings import Settings
from memlens.detectors.membership.detector import MembershipDetector
from memlens.detectors.membership.openings import opening_of
from memlens.detectors.protocol import Resources
from memlens.inference.client import LocalHost
from memlens.inference.tracer import Tracer

_TURNS, _UNITS_EACH = 6, 20


def in_turns() -> Figures:
    """Time both on a seeded sample of the project's units, with the models loaded and no cache."""
    units = {unit.key: unit for unit in audits.units() if len(unit.text) <= audits.LONGEST}
    sample = random.Random(0).sample([*units.values()], _TURNS * _UNITS_EACH)
    models, settings = rig.default_models(), Settings()
    networks = {model.folder: plain.logits_of(plain.load(model.folder)) for model in models.all}
    (tracer := Tracer(models, LocalHost(), settings, cache=False)).load()
    detector = MembershipDetector(Resources(settings, announce_download, tracer))
    totals: Counter[str] = Counter()
    for turn in range(_TURNS):
        own, started = sample[turn::_TURNS], time.perf_counter()
        detector.score(own)
        totals.update({"seconds": time.perf_counter() - started})
        texts = [unit.text for unit in own]
        read = [(opening_of(u.text) or u.text) if detector.is_partial(u) else u.text for u in own]
        for folder, logits in networks.items():
            rows = plain.encode(folder, texts)
            seconds = plain.score(logits, rows)[1]
            share = audits.tokens(plain.encode(folder, read)) / audits.tokens(rows)
            totals.update({"baseline": seconds, "baseline of read": seconds * share})
    return dict(totals)


if __name__ == "__main__":
    print(engine.apart(in_turns, {}))
