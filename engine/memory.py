"""Memory that a stage has finished with."""

import pyarrow


def release_memory() -> None:
    """Allocators keep what was freed in small pieces, though the next stage needs large ones."""
    for pool in (pyarrow.default_memory_pool(), pyarrow.system_memory_pool()):
        pool.release_unused()
