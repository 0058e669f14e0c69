import json

import pytest
from typer.testing import CliRunner

from edgeface.bundle.contents import CHANNELS, Recipe
from edgeface.cli import app
from edgeface.errors import EdgefaceError
from edgeface.evaluation.bench import Bench
from edgeface.evaluation.papers import RankTrial
from edgeface.evaluation.protocols import from_folders, named
from edgeface.evaluation.rig import Rig
from edgeface.matching.ranklists import RankSettings
from edgeface.matching.spikes import Timing
from edgeface.recognition.recognizer import Recognizer
from edgeface.vision.netsets import load_nets


def evaluate(*arguments):
    return CliRunner().invoke(app, ["evaluate", *map(str, arguments)], catch_exceptions=False).stdout


def rows(*arguments):
    return {row["channel"]: row for row in map(json.loads, evaluate(*arguments, "--json").splitlines())}


def test_two_folders_give_each_channel_and_a_photo_with_no_face_is_a_miss(folders):
    results = rows(*folders, "--direct")
    assert list(results) == [*CHANNELS, "fused", "direct"]
    for result in results.values():
        assert (result["people"], result["photos"], result["no_face"]) == (2, 4, 1)
        assert result["figures"]["rank1"]["value"] == pytest.approx(2 / 3)


def test_the_table_and_the_plots(folders, tmp_path):
    text = evaluate(
        *folders, "--channels", "exemplars", "--exemplars", "size=32", "--plots", tmp_path / "plots"
    )
    assert "66.7 (9.4-99.2)" in text
    assert sorted(path.name for path in (tmp_path / "plots").iterdir()) == [
        "gallery-cmc.png",
        "gallery-roc.png",
    ]


@pytest.mark.parametrize("channels", [CHANNELS, ("spikes",), ("exemplars",), ("embedding",)])
def test_the_scores_are_those_of_a_bundle_built_with_the_same_channels(folders, bundle_of, channels):
    protocol = from_folders(*folders)
    scores = Rig(Bench(load_nets("embedded")), protocol).scores(protocol.main_probes[:1], channels)
    recognizer = Recognizer(bundle_of(folders[0], recipe=Recipe(channels=channels)))
    (face,) = recognizer.identify(protocol.main_probes[0].path)
    by_name = sorted(face.candidates, key=lambda candidate: candidate.person)
    assert scores.table[0] == pytest.approx([candidate.score for candidate in by_name], abs=1e-3)


def test_rank_lists_carry_across_pose_until_noise_drowns_them(data, opencv_models, monkeypatch):
    monkeypatch.setenv("EDGEFACE_MODELS", str(opencv_models))
    trial = RankTrial(Bench(load_nets("opencv")), named("london-pose", data))
    assert trial.spikes().rank1().value >= 0.85
    assert trial.direct(RankSettings(standardise=False)).rank1().value < 0.6
    assert trial.spikes(timing=Timing(noise=5)).rank1().value < 0.3


def test_timing_noise_reaches_the_spikes(folders):
    protocol, bench = from_folders(*folders), Bench(load_nets("embedded"))
    plain, quiet, noisy = (
        Rig(bench, protocol, Recipe(channels=("spikes",)), timing=timing)
        .scores(protocol.main_probes[:1])
        .table
        for timing in (None, Timing(), Timing(noise=5))
    )
    assert quiet == pytest.approx(plain, abs=1e-3)
    assert noisy[0, 0] < plain[0, 0]


def test_random_partitions_report_their_spread(folders):
    result = rows(*folders, "--channels", "exemplars", "--cropped", "--partitions", 3)["exemplars"]
    assert result["partitions"] == result["figures"]["rank1"]["trials"] == 3


@pytest.mark.parametrize(
    ("options", "complaint"),
    [
        (["--protocol", "london-pose"], "give GALLERY and PROBES"),
        (["--channels", "spikes,smell"], "--channels"),
        (["--similarities", ""], "--similarities"),
        (["--lambda", "1.5"], "--lambda"),
        (["--nets", "huge"], "--nets"),
        (["--exemplars", "size=50"], "--exemplars.size"),
        (["--exemplars", "sise=48"], "no such key"),
        (["--channels", "embedding", "--volleys"], "need spikes"),
        (["--unlabeled"], "modelset build"),
    ],
)
def test_a_wrong_option_is_one_line(folders, options, complaint):
    with pytest.raises(EdgefaceError, match=complaint) as caught:
        evaluate(*folders, *options)
    assert "\n" not in str(caught.value)


def test_wrong_folders_are_explained(folders, tmp_path):
    for arguments, complaint in [
        ((folders[0], tmp_path / "absent"), "is not a folder"),
        ((folders[0], tmp_path), "has no photos"),
        ((folders[0], folders[0].parent), "share no person"),
        (("--protocol", "feret", "--data", tmp_path), "choose from london-pose"),
        (("--page", tmp_path / "page.md", "--data", tmp_path, "--section", "all"), "no section"),
    ]:
        with pytest.raises(EdgefaceError, match=complaint):
            evaluate(*arguments)
