"""An archive gives the result of the folder that it was made of."""

import bz2
import gzip
import io
import lzma
import random
import zlib
from functools import partial

import formats
import pytest
from archives import as_tar, as_zip
from checks import only_break, verdicts
from sessions import write_dump

from cachetui.engine.live import Live
from cachetui.engine.session import Session
from cachetui.ingest import compression, files


@pytest.fixture
def lines(agent):
    agent.run(2).system[0]["text"] += " Today is 2026-12-01."
    return agent.run(2).traffic.lines


PACKERS = {".zip": as_zip, ".tar": as_tar} | {
    f".tar.{how}": partial(as_tar, packing=how) for how in ("gz", "xz", "bz2")
}


@pytest.mark.parametrize("pack", [lzma.compress, bz2.compress, lambda data: gzip.compress(gzip.compress(data))])
def test_a_compressed_log(lines, report, pack):
    assert verdicts(report(pack(formats.jsonl(lines)))) == verdicts(report(formats.jsonl(lines)))


@pytest.mark.parametrize("suffix", PACKERS)
@pytest.mark.parametrize("named", [True, False])
def test_members_are_read_and_named(lines, report, tmp_path, suffix, named):
    members = {"./day/a.jsonl": formats.jsonl(lines[:2]), "b.har.gz": gzip.compress(formats.har(lines[2:]))}
    members |= {"README": b"Hello", "node_modules/c.jsonl": formats.jsonl(lines)}
    archive = tmp_path / "logs" / ("download" if named else f"all{suffix}")
    archive.parent.mkdir()
    archive.write_bytes(PACKERS[suffix](members))
    result = report(archive if named else archive.parent)
    assert (verdicts(result), result["problems"]) == (verdicts(report(formats.jsonl(lines))), [])
    assert only_break(result)["baseline"] == {"file": str(archive / "day" / "a.jsonl"), "line": 2}


@pytest.mark.parametrize("pack", [as_zip, as_tar])
def test_a_name_cannot_lead_out_of_an_archive(lines, report, tmp_path, pack):
    (tmp_path / "in").mkdir()
    archive = tmp_path / "in" / "a"
    archive.write_bytes(pack({"../up.jsonl": formats.jsonl(lines[:2]), f"{tmp_path}/root": formats.jsonl(lines[2:])}))
    assert [turn["file"].startswith(str(archive)) for turn in report(archive)["turns"]] == [True] * 4
    assert sorted(tmp_path.rglob("*")) == [archive.parent, archive]


def test_a_body_dump_finds_its_bodies_in_the_archive(lines, report, tmp_path):
    dump = write_dump(tmp_path / "dump", lines, [line["response"]["id"] for line in lines])
    assert verdicts(report(as_zip({path.name: path.read_bytes() for path in dump.iterdir()}))) == verdicts(report(dump))


def test_a_tar_cut_short_is_read_as_far_as_it_goes(lines, report):
    result = report(as_tar({"a": formats.jsonl(lines[:2]), "b": formats.jsonl(lines[2:])}, "gz")[:-400])
    assert (len(result["turns"]) >= 2, "damaged or cut short" in result["problems"][0]["message"]) == (True, True)


@pytest.mark.parametrize(
    ("save", "cause"),
    [
        (lambda log: as_zip({"a": log})[:-30], "damaged or cut short"),
        (lambda log: as_zip({"a": log}).replace(b"\x14\0\0\0\x08\0", b"\x14\0\1\0\x08\0"), "encrypted"),
        (lambda log: (data := as_zip({"a": log}))[:31] + b"\xff" + data[32:], "damaged or cut short"),
        (lambda log: as_zip({"a.zip": as_zip({"a": log})}), "inside an archive"),
        (lambda log: as_zip({"b": b" " * (10**6 + 1), "a": log}), "unpacks to more than the limit"),
        (lambda log: gzip.compress(as_tar({"b": b" " * (10**6 + 1)})[:9000]), "unpacks to more than the limit"),
        (lambda log: lzma.compress(log)[:90], "damaged or cut short"),
        (lambda log: b"PAR1\x15\0\x15" + log, "Parquet"),
    ],
)
def test_what_cannot_be_unpacked_is_named(lines, cli, tmp_path, monkeypatch, save, cause):
    monkeypatch.setattr(compression, "MAX_UNPACKED", 10**6)
    (tmp_path / "log").write_bytes(save(formats.jsonl(lines)))
    run = cli("report", tmp_path / "log")
    assert (run.status, cause in run.err) == (2, True), run.err


def test_a_large_tar_is_opened_only_by_name(lines, cli, report, tmp_path, monkeypatch):
    monkeypatch.setattr(files, "_LARGEST_UNASKED", 100)
    (tmp_path / "a.tgz").write_bytes(as_tar({"a": formats.jsonl(lines)}, "gz"))
    assert "unless it is named" in cli("report", tmp_path).err
    assert len(report(tmp_path / "a.tgz")["turns"]) == 4


def test_an_archive_that_arrives_in_a_followed_folder(lines, tmp_path):
    live, data = Live([str(tmp_path)], Session(None), follow=True), as_zip({"a": formats.jsonl(lines)})
    list(live.load())
    (tmp_path / "a.zip").write_bytes(data[:900])
    live.step(thorough=True)
    (tmp_path / "a.zip").write_bytes(data)
    findings = live.step(thorough=True).findings
    assert (len(findings.turns), findings.problems) == (4, [])
    assert live.step(thorough=True) is None
    live.stop()


def test_a_gzip_file_that_is_still_being_written_loses_no_line(lines, report):
    packer = zlib.compressobj(wbits=31)
    result = report(packer.compress(formats.jsonl(lines)) + packer.flush(zlib.Z_SYNC_FLUSH))
    assert (len(result["turns"]), "cut short" in result["problems"][0]["message"]) == (4, True)


def test_gzip_members_and_padding_of_any_size_are_read_whole():
    dice = random.Random(0)
    for _ in range(30):
        members = [dice.randbytes(dice.choice([0, 9, 70_000])) * dice.choice([1, 5]) for _ in range(dice.randint(1, 4))]
        data = b"".join(gzip.compress(member, 1) + b"\0" * dice.choice([0, 3, 200_000]) for member in members)
        stream = compression.unpacked(io.BufferedReader(io.BytesIO(data)), dice.choice([512, 2**20]))
        assert stream.read() == b"".join(members)


def test_the_address_of_a_member_can_be_given_back(lines, cli, report, tmp_path):
    (tmp_path / "a.zip").write_bytes(as_zip({"day/b": formats.jsonl(lines), "c": formats.jsonl(lines[:1])}))
    member = tmp_path / "a.zip" / "day" / "b"
    assert {turn["file"] for turn in report(member.parent)["turns"]} == {str(member)}
    run = cli("diff", f"{member}:2", f"{member}:3")
    assert (run.status, "system[0].text" in run.out) == (1, True)
    assert "no such file" in cli("report", tmp_path / "a.zip" / "night").err


def test_members_of_one_name_are_all_read(lines, report, tmp_path):
    (tmp_path / "a.tar").write_bytes(
        as_tar({"a.jsonl": formats.jsonl(lines[:1]), "./a.jsonl": formats.jsonl(lines[1:])})
    )
    assert report(tmp_path / "a.tar")["totals"]["turns"] == len(lines)
