"""Preparing a published net changes its speed and the sizes it takes, never its answers."""

import numpy as np
import onnx
import pytest
from PIL import Image

from edgeface.vision.nets import Net
from edgeface.vision.netsets import SHIPPED
from edgeface.vision.prepare import prepare_sface, prepare_yunet


@pytest.fixture(scope="module")
def yunet(opencv_models):
    return (opencv_models / "face_detection_yunet_2023mar.onnx").read_bytes()


@pytest.fixture(scope="module")
def sface(opencv_models):
    return (opencv_models / "face_recognition_sface_2021dec_int8bq.onnx").read_bytes()


def noise(height, width):
    return np.random.default_rng(0).uniform(0, 255, (1, 3, height, width)).astype(np.float32)


def test_yunet_answers_as_published(yunet):
    batch = noise(640, 640)
    for ours, theirs in zip(Net(prepare_yunet(yunet)).run(batch), Net(yunet).run(batch), strict=True):
        np.testing.assert_allclose(ours, theirs, atol=1e-4)


@pytest.mark.parametrize(("height", "width"), [(32, 32), (256, 320)])
def test_yunet_takes_any_multiple_of_32(yunet, height, width):
    (points,) = Net(prepare_yunet(yunet)).run(noise(height, width), ["kps_16"])
    assert points.shape == (1, height * width // 256, 10)


def test_sface_answers_as_published(sface, data):
    published = onnx.load_from_string(sface)
    del published.graph.input[1:]
    photo = Image.open(data / "cfp/001/frontal_01.jpg").convert("RGB").resize((112, 112))
    ours, theirs = Net(prepare_sface(sface)), Net(published.SerializeToString())
    for batch in (np.asarray(photo, np.float32).transpose(2, 0, 1)[None], noise(112, 112)):
        np.testing.assert_allclose(ours.run(batch)[0], theirs.run(batch)[0], atol=1e-3)


def test_sface_is_a_valid_model_without_slow_operators(sface):
    model = onnx.load_from_string(prepare_sface(sface))
    onnx.checker.check_model(model)
    assert [entry.name for entry in model.graph.input] == ["data"]
    assert not {node.op_type for node in model.graph.node} & {"PRelu", "DequantizeLinear"}


def test_sface_on_bytes_stays_close(sface, data):
    exact, quick = Net(prepare_sface(sface)), Net(prepare_sface(sface, np.load(SHIPPED / "sface-ranges.npy")))
    for path in sorted((data / "cfp/001").glob("frontal_*")):
        batch = np.asarray(Image.open(path).convert("RGB").resize((112, 112)), np.float32).transpose(2, 0, 1)
        a, b = (net.run(batch[None])[0].ravel() for net in (exact, quick))
        assert a @ b / np.linalg.norm(a) / np.linalg.norm(b) > 0.99
