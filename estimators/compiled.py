"""Compiled kernels, kept between runs for as long as the code that they came from is the same."""

import hashlib
import pickle
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

from numba.core import caching, serialize


@cache
def source_digest(folder: Path) -> str:
    """Of its Python files, whatever their line endings and however the system sorts paths."""
    sources = sorted(folder.rglob("*.py"), key=lambda path: path.parts)
    texts = "\0".join(source.read_text("utf-8") for source in sources)
    return hashlib.sha256(texts.encode()).hexdigest()


class _Sealed(caching.CompileResultCacheImpl):
    """numba watches only a kernel's own file, and would run damaged machine code unchecked."""

    def __init__(self, function: Any) -> None:
        super().__init__(function)
        # That of `outlay.estimators` or `outlay.optimizers`, however deep the kernel lies in it.
        depth = max(function.__module__.count(".") - 2, 0)
        self.folder = Path(function.__code__.co_filename).parents[depth]

    def _seal(self, content: bytes) -> bytes:
        return hashlib.sha256(source_digest(self.folder).encode() + content).digest()

    def reduce(self, compiled: Any) -> tuple[bytes, bytes]:
        content = serialize.dumps(super().reduce(compiled))
        return self._seal(content), content

    def rebuild(self, context: Any, sealed: tuple[bytes, bytes]) -> Any:
        seal, content = sealed
        if seal != self._seal(content):
            return None
        return super().rebuild(context, pickle.loads(content))


class _Cache(caching.FunctionCache):
    """One that cannot be read or written costs only the time to compile."""

    _impl_class = _Sealed

    def load_overload(self, signature: Any, context: Any) -> Any:
        try:
            return super().load_overload(signature, context)
        except Exception:  # unpickling damaged bytes can raise anything
            with suppress(OSError):
                self.flush()
            return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        with suppress(Exception):
            super().save_overload(signature, compiled)


def keep_compiled(kernel: Any) -> None:
    """Where some folder is writable. A kernel may call only those of its own subpackage."""
    with suppress(RuntimeError):
        kernel._cache = _Cache(kernel.py_func)
