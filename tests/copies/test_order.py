"""No result depends on the order in which sources were added, or on how many hold the code."""

import random

import numpy as np
import pytest

from memlens.index.store import segments, shards
from memlens.index.store.fingerprints import HASH_MASK, REPEAT
from memlens.index.store.reader import Index
from memlens.index.store.writer import writing
from tests.copies.samples import add, found, manifest, tarball
from tests.copies.stored import execute
from tests.support import audit, memlens, write

WORDS = ["amber", "basil", "cedar", "delta", "ember", "fjord", "gable", "heron", "ingot", "jetty"]


def function(seed, steps=9):
    rng, names = random.Random(seed), ["a", "b"]

    def word():
        return "_".join(rng.sample(WORDS, 2))

    lines = [f"def {word()}{rng.randrange(999)}(a, b):"]
    for step in range(steps):
        name, number, sign = rng.choice(names), rng.randint(11, 9999), rng.choice("+-*^|&%")
        values = (
            f"({name} {sign} {number}) {sign} b.{word()}",
            f'{word()}({name}, {number}, "{word()}") {sign} a',
            f"{name}[{number}] {sign} (a >> {step})",
        )
        names.append(f"{word()}{step}")
        lines.append(f"    {names[-1]} = {rng.choice(values)}")
    return "\n".join([*lines, f"    return {names[-1]} + {names[-2]}\n\n"])


def tagged(licence):
    return f"# SPDX-License-Identifier: {licence}\n"


def release(home, name, version, text, year=2020):
    files = {"a.py": text, **manifest(name, version)}
    content = tarball({f"p/{path}": files[path] for path in files}, (year - 1970) * 31_600_000)
    write(home, {f"{name}-{version}.tgz": content})
    return home / f"{name}-{version}.tgz"


def weights(index):
    """Count each hash's postings that are no repeats."""
    postings = np.concatenate([segment.postings for segment in Index(index)._segments])
    return sorted((postings[(postings & REPEAT) == 0] & HASH_MASK).tolist())


@pytest.mark.parametrize("seed", range(3))
def test_any_order_of_adding_gives_the_same_findings(tmp_path, seed, monkeypatch):
    monkeypatch.setattr(shards, "_MAX_PLACES", 30)  # so that the sample of a crowd is tested too
    rng, sources = random.Random(seed), []
    pool = [function(n, steps=rng.choice([3, 9])) for n in range(6)]
    for number in range(70):
        own = [function(f"{seed} {number} {n}") for n in range(rng.choice([0, 0, 1, 4]))]
        parts = [*rng.sample(pool, rng.randint(3, 6)), *own]
        text = tagged(rng.choice(["MIT", "GPL-3.0-only"])) + "".join(sorted(parts))
        name = f"lib{rng.randrange(50)}"
        sources.append(release(tmp_path, name, f"1.{number}", text, rng.choice([2015, 2020])))
    texts = [*pool, "".join(pool), pool[0].replace("return", "return 1 +")]

    add(tmp_path / "first", *sources)
    rng.shuffle(sources)
    passing = release(tmp_path, "passing", "1", "".join(sorted(pool)))
    add(tmp_path / "second", passing, *sources)
    memlens("index", "remove", "passing", "--index", tmp_path / "second")

    assert weights(tmp_path / "first") == weights(tmp_path / "second")
    first, second = (
        [found(tmp_path / index, "b.py", text) for text in texts] for index in ("first", "second")
    )
    assert first == second and all(first)


@pytest.mark.parametrize("added", [0, 1, 6])
def test_the_origin_comes_first_though_it_is_added_after_80_forks(tmp_path, added):
    text = "".join(map(function, "abc"))
    forks = [
        release(
            tmp_path,
            f"fork{number}",
            "1.0",
            tagged("MIT") + text + "".join(function(f"{number} {n}") for n in range(added)),
        )
        for number in range(80)
    ]
    origin = release(tmp_path, "zenith", "1.0", tagged("GPL-3.0-only") + text, year=2012)
    add(tmp_path / "index", *forks, origin)
    (copy,) = found(tmp_path / "index", "b.py", function("b"))
    assert (copy.source.name, copy.licence.expression) == ("zenith", "GPL-3.0-only")
    assert copy.why == "it is the earliest release" and len(copy.others) == 39


@pytest.fixture(scope="module")
def sixty_versions(tmp_path_factory):
    """One function changes in each, one came with the 20th, and the 55th was relicensed."""
    home, texts = tmp_path_factory.mktemp("versions"), {}
    for minor in range(1, 61):
        changing = function("a").replace("return ", f"return {minor * 7919} + ")
        header = tagged("MIT" if minor < 55 else "GPL-3.0-only")
        texts[minor] = header + changing + function("b") + (function("c") if minor >= 20 else "")
    order = random.Random(0).sample(sorted(texts), 60)
    add(home / "index", *(release(home, "lib", f"1.{n}.0", texts[n]) for n in order))
    return home / "index", texts


@pytest.mark.parametrize(("minor", "licence"), [(3, "MIT"), (54, "MIT"), (60, "GPL-3.0-only")])
def test_the_right_version_and_licence_among_60(sixty_versions, minor, licence):
    index, texts = sixty_versions
    (copy,) = found(index, "b.py", texts[minor].partition("\n")[2])
    assert (copy.source.title, copy.licence.expression) == (f"lib 1.{minor}.0", licence)
    assert copy.others == copy.source.versions == ()


def test_a_finding_gives_the_versions_that_have_the_same_code(sixty_versions, tmp_path):
    index, _ = sixty_versions
    write(tmp_path, {"app/b.py": function("c")})
    (finding,) = audit("app", "--model", "none", "--index", index)["findings"]
    assert finding["source"]["versions"] == [f"1.{minor}.0" for minor in range(20, 61)]
    assert (finding["source"]["version"], finding["source"]["licence"]) == ("1.20.0", "MIT")
    shown = memlens("audit", "app", "--model", "none", "--index", index).stdout
    assert "41 indexed versions, from 1.20.0 to 1.60.0" in shown
    assert "In lib 1.60.0 its licence is GPL-3.0-only." in shown


def test_a_kept_header_tells_apart_versions_that_have_the_same_code(sixty_versions):
    (copy,) = found(sixty_versions[0], "b.py", tagged("GPL-3.0-only") + function("c"))
    assert (copy.source.title, copy.licence.expression) == ("lib 1.55.0", "GPL-3.0-only")


def test_versions_of_a_text_weigh_about_as_much_as_one(sixty_versions):
    assert np.unique(weights(sixty_versions[0]), return_counts=True)[1].max() < 15


def test_an_index_of_many_shards_finds_the_same(tmp_path, monkeypatch):
    texts = [function("a") + function("b") + function(n) for n in range(12)]
    sources = [release(tmp_path, f"lib{n}", "1.0", text) for n, text in enumerate(texts)]
    add(tmp_path / "one", *sources)

    monkeypatch.setattr(shards, "SHARD_SLOTS", 8)
    monkeypatch.setattr(segments, "_RANGE_POSTINGS", 50)
    monkeypatch.setattr(segments, "_RESIDENT_POSTINGS", 0)
    with writing(tmp_path / "many"):
        execute(tmp_path / "many", "UPDATE next_slot SET slot = ?", 2**33)  # past 100 billion lines
    add(tmp_path / "many", *sources)
    assert len(list((tmp_path / "many").glob("*.postings"))) >= 6
    for removed in ("lib0", "lib7"):
        for index in ("one", "many"):
            memlens("index", "remove", removed, "--index", tmp_path / index)
        assert weights(tmp_path / "one") == weights(tmp_path / "many")
        for text in texts:
            assert found(tmp_path / "one", "b.py", text) == found(tmp_path / "many", "b.py", text)
    assert found(tmp_path / "many", "b.py", function(11))[0].source.name == "lib11"
