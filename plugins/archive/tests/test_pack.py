import gzip
import io
import random
import tarfile
import zipfile
from pathlib import Path

import pytest
from archive_samples import through
from folder_site import PUT, WRITE

FILES = {"Käse.csv": random.Random(2).randbytes(300_000) + bytes(300_000), "empty": b""}


def from_zip(data):
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def from_tar(data):
    with tarfile.open(fileobj=io.BytesIO(data), mode="r:") as archive:
        return {entry.name: archive.extractfile(entry).read() for entry in archive}


@pytest.mark.parametrize("name, suffix, kind, read", [
    ("gzip", ".gz", "application/gzip", gzip.decompress),
    ("zstd", ".zst", "application/zstd", lambda data: through("zstd -d", data)),
    ("zip", ".zip", "application/zip", from_zip),
    ("tar", ".tar", "application/x-tar", from_tar),
    ("tar.gz", ".tar.gz", "application/gzip", lambda data: from_tar(gzip.decompress(data))),
    ("tar.zst", ".tar.zst", "application/zstd", lambda data: from_tar(through("zstd -d", data))),
])
def test_other_programs_and_unpack_read_what_is_packed(site, name, suffix, kind, read):
    site.steps(f'<Pack Format="{name}"/>', PUT, "<Unpack/>", WRITE).feed(FILES, env={"LC_ALL": "C"})
    got = {one["headers"]["SourceName"]: (one["headers"]["ContentType"], read(one["body"])) for one in site.messages()}
    assert got == {file + suffix: (kind, content if name in ("gzip", "zstd") else {file: content})
                   for file, content in FILES.items()}
    assert site.written() == FILES


def test_the_member_can_be_named_but_not_led_outside(site):
    site.steps('<Pack Format="zip" Member="{{body.name}}.json"/>', WRITE, read='<Read Format="json"/>')
    site.feed({"good": '{"name": "2026/a"}', "bad": '{"name": "../a"}'})
    assert {name: list(from_zip(data)) for name, data in site.written().items()} == {"good.zip": ["2026/a.json"]}
    assert "would lead out" in site.reasons()["bad"]


def test_a_packed_text_no_longer_travels_as_text(site):
    site.steps('<Map>header.TransferMode = "ASCII"</Map>', "<Pack/>", PUT).feed({"a": b"text"})
    assert site.messages()[0]["headers"]["TransferMode"] == "BINARY"


def test_check_refuses_a_member_of_a_gzip(site):
    assert "Member is for a zip or tar" in site.steps('<Pack Member="a"/>').refuse("check")


def test_an_idle_host_has_loaded_neither_libarchive_nor_rnp(site):
    with site.steps('<Pack Format="zip"/>', WRITE).running() as host:
        mapped = Path(f"/proc/{host.pid}/maps").read_text()
    assert "libc.so" in mapped and "libarchive.so" not in mapped and "librnp.so" not in mapped
