import cv2
import numpy as np
import pytest

from edgeface.errors import EdgefaceError
from edgeface.picture import Picture
from edgeface.vision import alignment, pixels
from edgeface.vision.detection import Detector
from edgeface.vision.motion import MotionGate
from edgeface.vision.nets import Net
from edgeface.vision.netsets import YUNET, load_nets
from edgeface.vision.photos import read_photo
from edgeface.vision.prepare import prepare_yunet


def smooth(seed, *shape):
    coarse = np.random.default_rng(seed).integers(60, 200, (6, 8, *shape[2:]), np.uint8)
    return cv2.resize(coarse, shape[1::-1], interpolation=cv2.INTER_CUBIC)


@pytest.mark.parametrize("seed", range(5))
def test_a_similarity_is_recovered_and_inverted(seed):
    random = np.random.default_rng(seed)
    matrix = cv2.getRotationMatrix2D(
        random.uniform(0, 99, 2), random.uniform(-180, 180), random.uniform(0.2, 5)
    )
    moved = alignment.transform(matrix, alignment.EMBEDDING_POINTS)
    found = alignment.fit_similarity(alignment.EMBEDDING_POINTS, moved)
    np.testing.assert_allclose(found, matrix, atol=1e-3)
    np.testing.assert_allclose(
        alignment.transform(alignment.invert(found), moved), alignment.EMBEDDING_POINTS, atol=1e-2
    )
    assert alignment.yaw(moved) == pytest.approx(alignment.yaw(alignment.EMBEDDING_POINTS), abs=1e-4)


@pytest.mark.parametrize("scale", [1.7, 0.6, 0.3, 0.07])
def test_a_warp_of_limited_range_420_matches_one_of_rgb(scale):
    rgb = smooth(0, 720, 960, 3)
    planes = cv2.cvtColor(rgb, cv2.COLOR_RGB2YUV_I420).ravel()
    y, u, v = np.split(planes, [720 * 960, 720 * 1200])
    video = Picture(y.reshape(720, 960), u.reshape(360, 480), v.reshape(360, 480), full_range=False)
    matrix = cv2.getRotationMatrix2D((480, 360), 15, scale) - [[0, 0, 464], [0, 0, 344]]
    exact = cv2.warpAffine(rgb, matrix, (32, 32)).astype(int)
    for picture in (video, pixels.from_rgb(rgb)):
        assert np.abs(pixels.warp(picture, matrix, (32, 32), colour=True) - exact).mean() < 1.5


def test_a_warp_from_outside_the_picture_is_black_on_request():
    far = np.array([[0.1, 0, 500], [0, 0.1, 500]], np.float32)
    assert not pixels.warp(pixels.from_rgb(smooth(1, 50, 50, 3)), far, (8, 8), colour=True, black=True).any()


def test_the_gate_ignores_noise_and_exposure_but_not_a_small_change():
    random, room, gate = np.random.default_rng(0), smooth(2, 480, 640), MotionGate()

    def frame(gain=1.0):
        return np.clip(room * gain + random.normal(0, 6, room.shape), 0, 255).astype(np.uint8)

    assert gate.changed(frame()) == (0, 0, 640, 480)
    assert [gate.changed(frame(gain)) for gain in (1, 1.05, 0.9)] == [None] * 3
    room[200:224, 400:424] -= 50
    assert gate.changed(frame()) == (400, 200, 424, 224)


def test_our_decoder_agrees_with_opencv_s(data, opencv_models):
    path = data / "london" / "001" / "neutral_left_3quarter.jpg"
    theirs = cv2.FaceDetectorYN.create(str(opencv_models / YUNET.name), "", (450, 450)).detect(
        cv2.imread(str(path))
    )[1]
    detector = Detector(Net(prepare_yunet((opencv_models / YUNET.name).read_bytes())), 0.6)
    (face,) = detector.scan(read_photo(path), (0, 0, 450, 450), 1.0)
    # We average the cells that see a face, where OpenCV keeps the best one.
    ours = np.concatenate([face.box, face.points.ravel()])
    assert np.abs(ours - theirs[0, :14]).max() < 0.04 * face.size_px
    assert face.score == pytest.approx(theirs[0, 14], abs=0.01)
    assert alignment.yaw(face.points) < -0.5


def test_a_missing_provider_is_an_error():
    with pytest.raises(EdgefaceError, match="no tensorrt provider"):
        Net(load_nets("embedded").detector.tobytes(), "tensorrt")
