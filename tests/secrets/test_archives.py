import bz2
import gzip
import io
import json
import lzma
import random
import tarfile
import zipfile
import zlib

import brotli
import pytest

from scorecard.secrets import packed
from tests.secrets.samples import fill, token

LEAK = f"first line\n{token()}\n".encode() + b"padding\n" * 50
NOISE = random.Random(1).randbytes(20_000)


def zipped(files, method=zipfile.ZIP_DEFLATED, comment=b""):
    with zipfile.ZipFile(data := io.BytesIO(), "w", method) as archive:
        archive.comment = comment
        for name, content in files.items():
            archive.writestr(name, content)
    return data.getvalue()


def tarred(files):
    with tarfile.open(fileobj=(data := io.BytesIO()), mode="w") as archive:
        for name, content in files.items():
            entry = tarfile.TarInfo(name)
            entry.size = len(content)
            archive.addfile(entry, io.BytesIO(content))
    return data.getvalue()


ARCHIVES = {
    "zip": (zipped({"a": b"", "é/b": LEAK}), "é/b"),
    "stored zip": (zipped({"b": LEAK}, zipfile.ZIP_STORED), "b"),
    "zipapp": (b"#!/usr/bin/env python3\n" + zipped({"b": LEAK}), "b"),
    "executable jar": (b"#!/bin/sh\n" + b"# launcher\n" * 900 + zipped({"b": LEAK}), "b"),
    "gzip": (gzip.compress(LEAK), ""),
    "bzip2": (bz2.compress(LEAK), ""),
    "xz": (lzma.compress(LEAK), ""),
    "brotli": (brotli.compress(LEAK), ""),
    "long brotli": (brotli.compress(LEAK + random.Random(0).randbytes(70_000).hex().encode() * 9, quality=1), ""),
    "zlib": (zlib.compress(LEAK), ""),
    "deflate": (zlib.compress(LEAK + b"x\n" * 200_000, wbits=-15), ""),
    "lzma": (lzma.compress(LEAK, lzma.FORMAT_ALONE), ""),
    "joined tars": (tarred({"a": b"x"}) + tarred({"b": LEAK}), "b"),
    "nested": (gzip.compress(tarred({"lib/a.jar": zipped({"b": LEAK.decode().encode("utf-16")})})), "lib/a.jar/b"),
}


@pytest.mark.parametrize(("data", "member"), ARCHIVES.values(), ids=ARCHIVES)
def test_a_secret_in_an_archive_is_found_once(data, member):
    (secret,), gap = packed.of_bytes("no-suffix", data, ())
    assert (secret.kind, secret.member, secret.line, gap) == ("github_token", member, 2, None)


@pytest.mark.parametrize(
    "data",
    [
        zipped({"a": b"x"}, comment=LEAK),
        gzip.compress(b"x") + b"\n" + LEAK,
        gzip.compress(LEAK)[:-6],
        b"PK\x03\x04 " + LEAK,
        b"%PDF-1.7\n" + LEAK,
        b"BZh " + LEAK,
    ],
    ids=["comment", "appended", "cut short", "only begins alike", "pdf", "text"],
)
def test_damage_and_disguise_hide_nothing(data):
    assert [secret.kind for secret in packed.of_bytes("a", data, ()).secrets] == ["github_token"]


def test_a_members_path_says_how_much_evidence_counts():
    weak = "token = «h32»"
    data = tarred({"tests/a.txt": fill(weak, 1).encode(), "a.txt": fill(weak, 2).encode()})
    assert [secret.member for secret in packed.of_bytes("a.tar", data, ()).secrets] == ["a.txt"]


def encrypted():
    data = bytearray(zipped({"a": LEAK}))
    data[data.rindex(b"PK\x01\x02") + 8] |= 1
    return bytes(data)


def nested(depth):
    return gzip.compress(nested(depth - 1)) if depth else LEAK


@pytest.mark.parametrize(
    ("data", "rule"),
    [
        (encrypted(), "skipped_object"),
        (zipped({"a": LEAK}, zipfile.ZIP_BZIP2), "skipped_object"),
        (zipped({"a": LEAK})[:-30], "skipped_object"),
        (zipped({"a.so": b"\x7fELF\2\1\1\0"}), "skipped_object"),
        (b"7z\xbc\xaf\x27\x1c\0\4", "skipped_object"),
        (b"\x30\x82\x09\x01\x02\x01\x03\x30\x82", "skipped_object"),
        (zipped({"a.so": b"\x7fELF\2\1\1\0", "b": nested(5)}), "partial"),
        (b"Salted__" + NOISE, "skipped_object"),
        (brotli.compress(NOISE.hex().encode(), quality=1)[:-9], "skipped_object"),
    ],
    ids=["encrypted", "rare method", "no index", "compiled", "7z", "key store", "too deep", "unknown", "cut brotli"],
)
def test_what_is_not_scanned_is_reported(data, rule):
    assert packed.of_bytes("a", data, ()).gap.rule == f"secrets.{rule}"


@pytest.mark.parametrize(
    "data",
    [
        *(start + NOISE for start in (b"\x89PNG\r\n", b"\xff\xd8\xff\xe0", b"wOF2", b"RIFF", b"\0\0\0 ftyp")),
        "Déjà vu, où l'été naît\n".encode("cp1252") * 99,
        "".join(map(chr, range(0x4E00, 0x6000))).encode(),
        b"".join(number.to_bytes(4, "little") for number in range(9000)),
        NOISE[:64],
    ],
    ids=["png", "jpeg", "font", "sound", "video", "latin-1", "chinese", "table", "signature"],
)
def test_media_text_and_ordinary_binaries_raise_nothing(data):
    assert packed.of_bytes("a", data, ()) == packed.CLEAN


def test_a_brotli_bomb_stops_at_the_limit(monkeypatch):
    monkeypatch.setattr(packed._Search, "room", 100_000)
    assert packed.of_bytes("a", brotli.compress(b"x\n" * 2_000_000, quality=2), ()).gap.rule == "secrets.partial"


def test_unpacking_stops_at_the_limit(monkeypatch):
    monkeypatch.setattr(packed._Search, "room", 100_000)
    contents = packed.of_bytes("a", zipped({"a": LEAK + b"x\n" * 200_000, "b": token(1)}), ())
    assert (len(contents.secrets), contents.gap.rule) == (1, "secrets.partial")


def test_a_corrupt_archive_never_breaks_the_scan():
    rng = random.Random(2)
    for data, _ in list(ARCHIVES.values()) * 40:
        changed = bytearray(data)
        changed[rng.randrange(8, min(len(data), 600))] ^= 0xFF
        assert all(secret.line for secret in packed.of_bytes("a", bytes(changed), ()).secrets)


def test_the_gate_judges_archives_in_the_index_and_in_history(repo):
    base = repo.commit({"old.zip": zipped({"a": token(1)})})
    repo.commit({"gone.gz": gzip.compress(token(2).encode()), "deep": nested(6)})
    newer = zipped({"a": token(1), f"{token(3)}/.env": fill("PASSWORD=«a24»")})
    repo.commit({"gone.gz": None, "deep": None, "old.zip": newer})
    report = repo.analyze("--only", "secrets", "--diff", base)
    assert report.exit == 1
    assert {(row["file"], row["rule"]) for row in report.new} >= {
        ("deep", "secrets.partial"),
        ("gone.gz", "secrets.github_token"),
        ("old.zip", "secrets.generic"),
    }
    assert len(report["findings"]) == len(report.new) + 1
    assert token(3) not in json.dumps(report)


def test_an_installers_payload_is_named_as_not_scanned():
    script = b"#!/bin/sh\n" + b"# installer\n" * 400
    assert packed.of_bytes("a.run", script + gzip.compress(NOISE), ()).gap.rule == "secrets.skipped_object"
    assert packed.of_stream("a.sh", io.BytesIO(script), ()) == packed.CLEAN
