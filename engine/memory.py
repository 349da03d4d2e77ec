"""Memory that a stage has finished with."""

import ctypes
import platform

import pyarrow


def release_memory() -> None:
    """Allocators keep what was freed in small pieces, though the next stage needs large ones."""
    pyarrow.default_memory_pool().release_unused()
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).malloc_trim(0)
