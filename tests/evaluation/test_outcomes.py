import numpy as np

from edgeface.bundle.contents import CHANNELS
from edgeface.evaluation.bench import Bench
from edgeface.evaluation.clips import Portrait, walk_ins
from edgeface.evaluation.outcomes import (
    Guess,
    Homes,
    Outcome,
    hindsight,
    misnamed,
    named_once,
    peer_outcome,
    reported_once,
)
from edgeface.evaluation.protocols import from_folders
from edgeface.evaluation.rehearsal import recalling, watch
from edgeface.evaluation.rig import Rig
from edgeface.vision.netsets import load_nets


def test_only_one_right_name_counts_as_named_once():
    outcomes = [
        Outcome("a", ("a",)),
        Outcome("a", ("a", "a")),
        Outcome("a", ("a", "b")),
        Outcome("a", (), 1),
        Outcome("a", (), 2),
    ]
    assert [figure(outcomes).value for figure in (named_once, misnamed, reported_once)] == [0.2, 0.2, 0.2]


def test_the_peer_gives_a_name_once_a_track():
    guesses = [Guess("a", 0.5, 1), Guess("a", 0.6, 1), Guess("b", 0.3, 1), Guess("a", 0.5, 2)]
    assert peer_outcome("a", guesses, 0.4).names == ("a", "a")


def test_the_hindsight_threshold_keeps_our_rate_and_no_better():
    strangers = [[Guess("a", cosine)] for cosine in np.linspace(0, 0.5, 2000)] + [[]]
    threshold = hindsight(strangers)
    assert sum(bool(peer_outcome("x", own, threshold).names) for own in strangers) == 2


def test_a_resident_visits_their_own_gallery_and_recall_changes_nothing(folders):
    protocol = from_folders(*folders)
    rig, photo = Rig(bench := Bench(load_nets("embedded")), protocol), protocol.main_probes[2]
    picture = bench.picture(photo)
    clip = walk_ins([(photo.person, [Portrait(picture, bench.face(photo, picture).box)])], gap_s=0)
    recognizer = rig.recognizer(Homes(None, protocol.gallery, 1).household(rig, photo), CHANNELS)
    frames = list(clip.frames())
    outcome = watch(recognizer, clip, frames)
    assert recognizer.people == outcome.names == (photo.person,)
    with recalling(rig.describer):
        assert [watch(recognizer, clip, frames) for _ in range(2)] == [outcome] * 2
