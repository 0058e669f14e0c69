"""The build cache does only new work, changes no result, and keeps no more than it must."""

import shutil

import numpy as np
from PIL import Image

from edgeface.bundle import container
from edgeface.bundle.contents import Recipe
from edgeface.enrolment.build import build_bundle
from edgeface.enrolment.findings import Finding


def fresh(album, **options):
    album.build(cache=album.cache, **options)
    return [name for name, result in album.results.items() if result.fresh]


def kept(album):
    return sorted(album.cache.glob("*/*/*"))


def test_only_what_changed_is_examined_and_the_bundle_is_the_same(trio, composites):
    shutil.rmtree(trio.root / "three")
    trio.group("one/group.jpg", composites[1], composites[0])
    assert len(fresh(trio)) == 3
    trio.add("three/front.jpg", composites[2])
    (trio.root / "two/front.jpg").rename(trio.root / "two/renamed.jpg")
    assert fresh(trio) == ["three/front.jpg"]
    cached = trio.bundle.read_bytes()
    trio.build()
    assert trio.bundle.read_bytes() == cached
    assert len(fresh(trio, recipe=Recipe(channels=("embedding",)))) == 4


def test_a_choice_in_a_group_is_made_again_when_the_other_photos_change(album, composites):
    album.add("one/alone.jpg", composites[0])
    album.group("one/group.jpg", composites[1], composites[0])
    fresh(album)
    assert album.results["one/group.jpg"].finding.used[0].spot.box[0] > 400
    album.add("one/alone.jpg", composites[1])
    assert len(fresh(album)) == 2
    assert album.results["one/group.jpg"].finding.used[0].spot.box[0] < 400


def test_it_is_private_and_holds_only_enrolled_templates(album, composites):
    album.add("one/alone.jpg", composites[0])
    album.group("one/with.jpg", composites[1], composites[0])
    album.group("one/without.jpg", composites[1], composites[2])
    fresh(album)
    assert all(path.stat().st_mode & 0o077 == 0 for path in [album.cache, *album.cache.rglob("*")])
    findings = [container.read(path, Finding, "entry")[0] for path in kept(album)]
    first, second = (view.entry.embeddings["small"] for finding in findings for view in finding.used)
    assert first @ second / np.linalg.norm(first) / np.linalg.norm(second) > 0.8
    assert min(path.stat().st_size for path in kept(album)) < 600


def test_templates_go_when_their_photos_do(trio, composites, tmp_path):
    Image.open(composites[0]).save(trio.place("one/second.png"))
    fresh(trio)
    (trio.root / "one/second.png").unlink()
    shutil.rmtree(trio.root / "two")
    assert not fresh(trio) and len(kept(trio)) == 2
    shutil.rmtree(trio.root / "three")
    build_bundle(trio.root.rename(tmp_path / "moved"), trio.bundle, cache=trio.cache)
    assert len(kept(trio)) == 1


def test_a_damaged_entry_is_made_again(trio):
    fresh(trio)
    kept(trio)[0].write_bytes(b"EFCACHED")
    assert len(fresh(trio)) == 1 and not fresh(trio)


def test_no_cache_stores_nothing(trio, cli, tmp_path):
    assert not cli("build", trio.root, "-o", trio.bundle, "--no-cache").failure
    assert not (tmp_path / "xdg").exists()
