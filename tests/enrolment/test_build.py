"""`build` and `inspect`: options, names, bad files and safe outputs."""

import json
import os
import stat
import unicodedata

import pytest
from PIL import Image, ImageFilter

from edgeface import EdgefaceError, Recognizer
from edgeface.bundle.contents import read_bundle
from edgeface.enrolment.parallel import Workers

NAMES = ["Zoë O'Neil", "李 + #1 <b>[red]", "Dr. محمد.md"]


def named(bundle, photo, cropped=False):
    return [face.person for face in Recognizer(bundle).identify(photo, cropped)]


def test_a_build_names_its_nets_and_gives_a_private_bundle_that_works(trio, cli, composites):
    result = cli("build", trio.root, "-o", trio.bundle)
    assert not result.failure and not result.err
    for text in ("nets: embedded", "research only", "CC BY 4.0", "3 people with 3 faces"):
        assert text in result.out
    assert stat.S_IMODE(trio.bundle.stat().st_mode) == 0o600
    assert named(trio.bundle, composites[1]) == ["two"]
    assert sorted(path.name for path in trio.root.parent.iterdir()) == ["gallery.efb", "photos", "xdg"]
    bundle = read_bundle(trio.bundle)
    assert not bundle.calibration.held_out and not bundle.modelset.situations[0].histograms.size


def test_without_the_front_embedder_no_net_is_research_only(trio, cli, opencv):
    assert "nets: opencv" in cli("build", trio.root, "-o", trio.bundle, "--no-front-embedder").out
    shown = cli("inspect", trio.bundle).out
    assert "MIT" in shown and "Apache" in shown and "research only" not in shown


def test_without_the_embedding_channel_only_the_cheapest_embedder_stays(trio, cli, opencv, composites):
    assert "SFace" not in cli("build", trio.root, "-o", trio.bundle, "--channels", "exemplars").out
    bundle = read_bundle(trio.bundle)
    assert list(bundle.nets.embedders) == list(bundle.gallery.embeddings) == ["small"]
    assert bundle.modelset is None and bundle.gallery.spikes is None
    assert Recognizer(bundle).identify(composites[0])[0].candidates[0].person == "one"


def test_settings_reach_the_bundle_and_bring_a_caution(trio, cli, composites):
    options = (
        "--ranks similarities=abs,lgbphs --ranks decay=0.9 --exemplars colour=true --exemplars rotations="
    )
    assert "calibrated for the default" in cli("build", trio.root, "-o", trio.bundle, *options.split()).err
    recipe = read_bundle(trio.bundle).recipe
    assert (recipe.ranks.similarities, recipe.ranks.decay) == (("abs", "lgbphs"), 0.9)
    assert recipe.exemplars.colour and recipe.exemplars.rotations == ()
    assert named(trio.bundle, composites[2]) == ["three"]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--channels spikes,eyes", "choose one or more of"),
        ("--ranks speed=2", "one of similarities"),
        ("--ranks decay=2", "decay=2"),
        ("--exemplars model=best", "model=best"),
        ("--nets opencv", "edgeface models fetch"),
        ("--modelset absent.efm", "absent.efm"),
        ("--person one", "go together"),
    ],
)
def test_a_wrong_option_gives_one_line(trio, cli, options, cause):
    assert cause in cli("build", trio.root, "-o", trio.bundle, *options.split()).failure
    assert not trio.bundle.exists()


def test_a_wrong_folder_says_how_to_lay_it_out(trio, cli):
    assert "is not a folder" in cli("build", trio.root / "absent", "-o", trio.bundle).failure
    assert "a folder with their name" in cli("build", trio.root / "one", "-o", trio.bundle).failure


def test_an_output_never_replaces_another_kind_of_file(trio, cli):
    photo = trio.root / "one/front.jpg"
    before = photo.read_bytes()
    assert "would be lost" in cli("build", trio.root, "-o", photo).failure
    assert "would be lost" in cli("build", trio.root, "-o", trio.bundle, "--report", photo).failure
    assert "is not a file" in cli("build", trio.root, "-o", trio.root).failure
    assert "different names" in cli("build", trio.root, "-o", trio.bundle, "--report", trio.bundle).failure
    assert photo.read_bytes() == before


def test_names_are_kept_intact_in_one_unicode_form(album, cli, composites):
    for name, portrait in zip(NAMES, composites, strict=False):
        album.add(os.fsdecode(unicodedata.normalize("NFD", name).encode() + b"/caf\xe9.JPG"), portrait)
    Image.open(composites[0]).save(album.place(f"{NAMES[0]}/copied.png"))
    assert "they are one person" in cli("build", album.root, "-o", album.bundle).err
    assert read_bundle(album.bundle).gallery.people == sorted(NAMES)
    shown = cli("inspect", album.bundle).out
    assert f"{NAMES[0]}: 2 faces" in shown and all(name in shown for name in NAMES)


@pytest.mark.parametrize(("name", "shown"), [(b"Zo\xeb", r"Zo\xeb"), (b"a\n\x1b[2J", r"a\n\x1b[2J")])
def test_a_name_that_is_not_text_is_refused(album, cli, composites, name, shown):
    album.add(f"{os.fsdecode(name)}/1.jpg", composites[0])
    failure = cli("build", album.root, "-o", album.bundle).failure
    assert shown in failure and "rename the folder" in failure


def test_bad_files_are_named_and_the_rest_go_on(trio, cli, composites):
    whole = composites[0].read_bytes()
    files = {
        "cut.jpg": whole[:2000],
        "empty.png": b"",
        "same.jpg": whole,
        "list.mp4": b"ffconcat version 1.0\n",
    }
    for name, data in (files | dict.fromkeys((".DS_Store", "._front.jpg", "Thumbs.db"), b"x")).items():
        trio.place(f"one/{name}").write_bytes(data)
    trio.place("one/huge.pgm").write_bytes(b"P5 20000 20000 255 ")
    trio.place("one/link.jpg").symlink_to("gone.jpg")
    Image.new("RGB", (300, 200), "blue").save(trio.place("one/sky.jpg"))
    trio.add("loose.jpg", composites[0])
    result = cli("build", trio.root, "-o", trio.bundle)
    causes = {
        "cut.jpg": "cannot be read",
        "empty.png": "not a photo or video",
        "huge.pgm": "larger than 120 megapixels",
        "link.jpg": "cannot be read (No such file",
        "list.mp4": "not a photo or video",
        "same.jpg": "a copy of front.jpg",
        "sky.jpg": "no face found",
    }
    note, *lines = result.err.splitlines()
    assert "loose.jpg is not in a person's folder" in note and "3 people with 3 faces" in result.out
    for line, (name, cause) in zip(lines, causes.items(), strict=True):
        assert line.startswith(f"skipped one/{name}: {cause}")


def test_a_person_with_no_face_fails_the_build_unless_skipped(trio, cli):
    trio.bundle.write_bytes(b"the old bundle")
    Image.new("RGB", (300, 200), "blue").save(trio.place("four/sky.jpg"))
    (trio.root / "five").mkdir()
    failure = cli("build", trio.root, "-o", trio.bundle).failure
    for text in ("four/sky.jpg: no face found", "five (the folder holds no photos)", "--skip-unusable"):
        assert text in failure
    assert trio.bundle.read_bytes() == b"the old bundle"
    assert "four is not enrolled" in cli("build", trio.root, "-o", trio.bundle, "--skip-unusable").err
    assert read_bundle(trio.bundle).gallery.people == ["one", "three", "two"]


def test_nobody_usable_fails_even_when_skipping(album):
    (album.root / "one").mkdir()
    with pytest.raises(EdgefaceError, match="no usable face for one"):
        album.build(skip_unusable=True)


def test_a_poor_photo_is_enrolled_with_a_warning(album, composites):
    Image.open(composites[0]).filter(ImageFilter.GaussianBlur(7)).save(album.place("one/1.jpg"))
    assert list(album.build().remarks()) == ["warning: one/1.jpg: the face is too blurred"]


@pytest.mark.parametrize("degrees", [90, 180, 270])
def test_a_photo_on_its_side_with_no_tag_is_turned(album, composites, degrees):
    Image.open(composites[0]).rotate(degrees, expand=True).save(album.place("one/1.png"))
    album.build()
    assert album.results["one/1.png"].finding.used[0].spot.degrees == degrees
    assert named(album.bundle, composites[0]) == ["one"]


def test_an_interrupted_build_leaves_the_old_bundle_and_keeps_its_work(trio):
    def interrupt(step, done, total):
        if step == "Finding faces":
            raise KeyboardInterrupt

    trio.bundle.write_bytes(b"the old bundle")
    with pytest.raises(KeyboardInterrupt):
        trio.build(cache=trio.cache, workers=Workers(1, interrupt))
    assert trio.bundle.read_bytes() == b"the old bundle"
    trio.build(cache=trio.cache)
    assert not trio.results["one/front.jpg"].fresh


def test_cropped_faces_with_conditions(album, cli, data):
    people = sorted(path for path in (data / "extyaleb").iterdir() if path.is_dir())[:5]
    for person in people:
        album.add(f"{person.name}/1.jpg", next(person.glob("*A+000E+00*")))
        album.add(f"{person.name}/side-lit/old/1.jpg", next(person.glob("*A+070E+00*")))
    assert "5 people with 10 faces" in cli("build", album.root, "-o", album.bundle, "--cropped").out
    recognizer = Recognizer(album.bundle)
    assert recognizer.describer.recipe.layout.whole
    assert recognizer.scorer.gallery.conditions == ["", "side-lit"] * 5
    (face,) = recognizer.identify(next(people[2].glob("*A+050E+00*")), cropped=True)
    assert (face.candidates[0].person, face.tags) == (people[2].name, ("side-lit",))


def test_inspect_shows_what_a_bundle_expects(demo_bundle, cli, tmp_path):
    assert "at most 1 in 1,000 strangers' visits" in cli("inspect", demo_bundle).out
    usual = json.loads(cli("inspect", demo_bundle, "--json").out)
    strict = json.loads(cli("inspect", demo_bundle, "--json", "--false-name-rate", "1e-5").out)
    assert usual["checksum"] == Recognizer(demo_bundle).checksum
    assert all(strict["thresholds"][grade] > ratio for grade, ratio in usual["thresholds"].items())
    (tmp_path / "cut.efb").write_bytes(demo_bundle.read_bytes()[:5000])
    assert "truncated" in cli("inspect", tmp_path / "cut.efb").failure


def test_models_list_says_which_nets_build_takes(cli, opencv_models, monkeypatch):
    absent = cli("models", "list").out
    assert "embedded (the default)" in absent and "edgeface models fetch" in absent
    monkeypatch.setenv("EDGEFACE_MODELS", str(opencv_models))
    assert f"opencv (the default): in {opencv_models}" in cli("models", "list").out
