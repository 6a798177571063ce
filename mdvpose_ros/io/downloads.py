"""Files that their makers publish inside wheels or zips. They appear whole or not at all."""

from __future__ import annotations

import hashlib
import shutil
import subprocess
import sys
import tempfile
import urllib.request
import zipfile
import zlib
from collections.abc import Mapping
from http.client import HTTPException
from pathlib import Path

from tqdm import tqdm

from mdvpose_ros.errors import InputError
from mdvpose_ros.io.atomic import replacing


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


def from_zip(url: str, name: str, path: Path) -> None:
    """Save the file called `name` in a zip on the web. The zip's own checksum guards it."""
    try:
        with tempfile.TemporaryFile() as scratch, urllib.request.urlopen(url, timeout=30) as reply:
            with tqdm.wrapattr(reply, "read", total=reply.length, desc=path.name) as counted:
                shutil.copyfileobj(counted, scratch)
            with zipfile.ZipFile(scratch) as archive, replacing(path) as temporary:
                (member,) = (each for each in archive.namelist() if each.split("/")[-1] == name)
                temporary.write_bytes(archive.read(member))
    except (OSError, HTTPException, zipfile.BadZipFile, zlib.error, ValueError) as error:
        raise InputError(f"could not download {name} from {url}: {error}") from None
