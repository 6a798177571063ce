"""Files that their makers publish inside wheels: fetched once with pip, and checked by hash."""

from __future__ import annotations

import hashlib
import os
import subprocess
import sys
import tempfile
import zipfile
from collections.abc import Mapping
from pathlib import Path

from mdvpose_ros.errors import InputError
from mdvpose_ros.io.atomic import replacing


def cache_folder() -> Path:
    usual = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "mdvpose"
    return Path(os.environ.get("MDVPOSE_CACHE") or usual).expanduser().absolute()


def matches(path: Path, sha256: str) -> bool:
    return path.is_file() and hashlib.sha256(path.read_bytes()).hexdigest() == sha256


def from_wheel(requirement: str, members: Mapping[str, str], folder: Path) -> list[Path]:
    """The wheel's `members`, each with its SHA-256, as files in `folder`. Nothing is installed."""
    paths = [folder / Path(member).name for member in members]
    if all(map(matches, paths, members.values())):
        return paths
    print(f"Downloading {requirement} for {folder}", file=sys.stderr, flush=True)
    with tempfile.TemporaryDirectory() as scratch:
        # pip knows the user's mirrors and proxies, and draws the progress bar.
        command = [sys.executable, "-m", "pip", "download", requirement, "--dest", scratch]
        command += ["--no-deps", "--only-binary=:all:", "--python-version=3.11", "--retries=2"]
        command += ["--platform=manylinux_2_28_x86_64", "--disable-pip-version-check"]
        result = subprocess.run(command, stdout=2, stderr=subprocess.PIPE, text=True)
        if result.returncode:
            cause = (result.stderr.strip().splitlines() or ["pip failed"])[-1]
            raise InputError(f"could not download {requirement} (is there a network?): {cause}")
        with zipfile.ZipFile(next(Path(scratch).glob("*.whl"))) as wheel:
            for (member, sha256), path in zip(members.items(), paths, strict=True):
                with replacing(path) as temporary:
                    temporary.write_bytes(wheel.read(member) if member in wheel.namelist() else b"")
                    if not matches(temporary, sha256):
                        raise InputError(f"{member} of {requirement} has the wrong SHA-256")
    return paths
