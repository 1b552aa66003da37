"""Archives as other programs than libarchive write them."""
import io
import subprocess
import tarfile
import warnings
import zipfile


def zip_of(*members, method=zipfile.ZIP_DEFLATED, comment=b""):
    """Each member is (name or ZipInfo, content)."""
    data = io.BytesIO()
    with warnings.catch_warnings(), zipfile.ZipFile(data, "w", method) as archive:
        warnings.simplefilter("ignore")
        archive.comment = comment
        for name, content in members:
            archive.writestr(name, content)
    return data.getvalue()


def tar_of(*members, **options):
    """Each member is (name, content), or (name, type) for what is no file."""
    data = io.BytesIO()
    with tarfile.open(fileobj=data, mode="w", **options) as archive:
        for name, content in members:
            entry = tarfile.TarInfo(name)
            if content in (tarfile.SYMTYPE, tarfile.LNKTYPE, tarfile.CHRTYPE, tarfile.FIFOTYPE, tarfile.DIRTYPE):
                entry.type, entry.linkname, content = content, "a.csv", b""
            entry.size = len(content)
            archive.addfile(entry, io.BytesIO(content))
    return data.getvalue()


def through(command, data):
    return subprocess.run(command.split(), input=data, capture_output=True, check=True).stdout


def flipped(data, place):
    changed = bytearray(data)
    changed[place] ^= 1
    return bytes(changed)
