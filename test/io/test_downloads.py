import hashlib
import zipfile

import pytest

from mdvpose_ros.errors import InputError
from mdvpose_ros.io.downloads import from_wheel

GOOD = {"toy/model.bin": hashlib.sha256(b"weights").hexdigest()}


@pytest.fixture
def wheel(tmp_path, monkeypatch):
    path = tmp_path / "toy-1.0-py3-none-any.whl"
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("toy/model.bin", b"weights")
        archive.writestr(
            "toy-1.0.dist-info/METADATA", "Metadata-Version: 2.1\nName: toy\nVersion: 1.0\n"
        )
        archive.writestr("toy-1.0.dist-info/WHEEL", "Wheel-Version: 1.0\n")
    monkeypatch.setenv("PIP_NO_INDEX", "1")
    monkeypatch.setenv("PIP_FIND_LINKS", str(tmp_path))
    return path


def test_downloads_once_and_mends_a_damaged_file(wheel, tmp_path):
    (path,) = from_wheel("toy==1.0", GOOD, tmp_path / "cache")
    path.write_bytes(b"wei")
    assert from_wheel("toy==1.0", GOOD, tmp_path / "cache")[0].read_bytes() == b"weights"
    wheel.unlink()
    assert from_wheel("toy==1.0", GOOD, tmp_path / "cache") == [path]
    with pytest.raises(InputError, match="could not download toy"):
        from_wheel("toy==1.0", GOOD, tmp_path / "other")


def test_a_wrong_hash_leaves_no_file(wheel, tmp_path):
    with pytest.raises(InputError, match="wrong SHA-256"):
        from_wheel("toy==1.0", {"toy/model.bin": "0" * 64}, tmp_path / "cache")
    assert not list((tmp_path / "cache").iterdir())
