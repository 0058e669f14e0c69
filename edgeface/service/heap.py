"""Makes glibc return what a replaced bundle held. Left alone, it keeps up to another 200 MB."""

import ctypes
import platform

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3
_glibc = ctypes.CDLL(None) if platform.libc_ver()[0] == "glibc" else None


def map_large_blocks() -> None:
    """Fix the thresholds, which otherwise rise to the largest block freed. A 1080p plane stays below them."""
    if _glibc is not None:
        _glibc.mallopt(_M_MMAP_THRESHOLD, 2 * 2**20)
        _glibc.mallopt(_M_TRIM_THRESHOLD, 8 * 2**20)


def release() -> None:
    if _glibc is not None:
        _glibc.malloc_trim(0)
