import cv2
import numpy as np
import pytest

from edgeface.features import gabor, lgbphs


def wavelet(scale, direction):
    """Eq. 2, whole and two-dimensional."""
    k, angle, sigma = np.pi / 2 * 2 ** (-scale / 2), direction * np.pi / 8, 2 * np.pi
    reach = round(4 * sigma / k)
    y, x = np.mgrid[-reach : reach + 1, -reach : reach + 1]
    wave = np.exp(1j * k * (np.cos(angle) * x + np.sin(angle) * y)) - np.exp(-(sigma**2) / 2)
    return k**2 / sigma**2 * np.exp(-(k**2) * (x**2 + y**2) / (2 * sigma**2)) * wave


@pytest.fixture(scope="module")
def image():
    return cv2.GaussianBlur(np.random.default_rng(0).normal(size=(192, 160)).astype(np.float32), (0, 0), 0.7)


def test_amplitudes_follow_equation_2(image):
    found = gabor.amplitudes(image)
    for j in range(gabor.JET):
        psi = wavelet(*divmod(j, gabor.DIRECTIONS))
        full = np.fft.ifft2(np.fft.fft2(image, (400, 400)) * np.fft.fft2(psi, (400, 400)))
        reach = len(psi) // 2
        exact = np.abs(full[reach : reach + 192 : 2, reach : reach + 160 : 2]).T[22:-22, 22:-22].ravel()
        ours = found[j, 22:-22, 22:-22].ravel()
        assert np.corrcoef(exact, ours)[0, 1] > 0.985, j
        assert 0.7 < ours.mean() * 2 * np.pi / exact.mean() < 1.1, j


def test_a_flat_image_gives_no_response():
    assert gabor.amplitudes(np.full((64, 48), 100, np.float32)).max() < 1e-3


def test_a_mirror_swaps_directions(image):
    odd = image[:, :159]
    own = gabor.amplitudes(np.pad(odd, ((0, 0), (0, 1)), "edge")).reshape(5, 8, 80, 96)
    mirrored = gabor.amplitudes(np.pad(odd[:, ::-1], ((0, 0), (0, 1)), "edge")).reshape(5, 8, 80, 96)
    swapped = mirrored[:, -np.arange(8) % 8, ::-1]
    np.testing.assert_allclose(own[:, :, 25:-25], swapped[:, :, 25:-25], atol=1e-5)


@pytest.mark.parametrize("seed", range(3))
def test_histograms_count_equation_6(seed):
    random = np.random.default_rng(seed)
    amplitudes = random.integers(0, 4, (gabor.JET, 20, 24)).astype(np.float32)
    positions = np.array([[8.2, 9.7], [-50, 400], [19, 0]], np.float32)
    ring = [(1, -1), (0, -1), (-1, -1), (-1, 0), (-1, 1), (0, 1), (1, 1), (1, 0)]
    codes = sum(
        (np.roll(amplitudes, (-dx, -dy), (1, 2)) >= amplitudes) << p for p, (dx, dy) in enumerate(ring)
    )
    found = lgbphs.histograms(amplitudes, positions)
    for own, (x, y) in zip(found, [(6, 8), (1, 18), (14, 1)], strict=True):
        region = codes[:, x : x + 5, y : y + 5].reshape(gabor.JET, -1) >> 4
        np.testing.assert_array_equal(own, np.concatenate([np.bincount(row, minlength=16) for row in region]))
