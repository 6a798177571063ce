"""The files that a data description names."""

from __future__ import annotations

from pathlib import Path


def named_files(root: Path, pattern: str) -> dict[str, Path]:
    """Those under a folder that match `pattern`, or else that one file, by relative name."""
    if not root.is_dir():
        return {root.name: root}
    return {path.relative_to(root).as_posix(): path for path in sorted(root.rglob(pattern))}
