"""Packs logs into archives, in memory."""

import io
import tarfile
import zipfile


def as_zip(members):
    with zipfile.ZipFile(data := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return data.getvalue()


def as_tar(members, packing=""):
    with tarfile.open(fileobj=(data := io.BytesIO()), mode=f"w:{packing}") as archive:
        for name, content in members.items():
            member = tarfile.TarInfo(name)
            member.size = len(content)
            archive.addfile(member, io.BytesIO(content))
        link = tarfile.TarInfo("link.jsonl")
        link.type, link.linkname = tarfile.SYMTYPE, "../beside.jsonl"
        archive.addfile(link)
    return data.getvalue()
