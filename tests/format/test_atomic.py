"""Saving where a directory cannot be synced."""

import errno
import os
import stat

import pytest

from graphflow_format.system import atomic


def _write_with_failing_directory_sync(monkeypatch, path, code):
    def fsync(descriptor):
        if stat.S_ISDIR(os.fstat(descriptor).st_mode):
            raise OSError(code, os.strerror(code))

    monkeypatch.setattr(os, "fsync", fsync)
    with atomic.replacing(path) as file:
        file.write(b"new")


@pytest.mark.parametrize("code", [errno.EINVAL, errno.ENOTSUP])
def test_a_file_system_may_refuse_to_sync_a_directory(monkeypatch, tmp_path, code):
    _write_with_failing_directory_sync(monkeypatch, tmp_path / "file", code)
    assert (tmp_path / "file").read_bytes() == b"new"


@pytest.mark.skipif(os.name != "posix", reason="directories are not synced here")
def test_a_failing_disk_is_reported(monkeypatch, tmp_path):
    with pytest.raises(OSError, match="Input/output"):
        _write_with_failing_directory_sync(monkeypatch, tmp_path / "file", errno.EIO)
