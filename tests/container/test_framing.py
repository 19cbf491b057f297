import io
import zlib

import msgspec
import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace
from support import flipped, put_together, take_apart

import blindpress as bp
from blindpress.container import limits, records
from blindpress.container.manifest import SIGNATURE, Manifest, PageHeader
from blindpress.container.page import Geometry
from blindpress.container.reader import Container
from blindpress.container.receipts import read_receipt, write_receipt
from blindpress.container.salvage import surviving_entries

PREAMBLE = SIGNATURE + b"\x02"
MANIFEST = Manifest("layered", 1, commitment=b"hash", metadata=b"name", envelopes=(b"key",))
HEADER = PageHeader(Geometry(2, 300, 1, 1), 0, b"m", b"p", b"secret")


def pages_of(section_lists):
    pages = [(replace(HEADER, index=index), sections) for index, sections in enumerate(section_lists)]
    return replace(MANIFEST, page_count=len(pages)), pages


documents = st.lists(st.lists(st.binary(max_size=200), max_size=4), min_size=1, max_size=3).map(pages_of)


def check(data):
    Container(io.BytesIO(data)).check()


def test_the_bytes_are_those_of_the_specification():
    def checked(data):
        return data + zlib.crc32(data).to_bytes(4, "little")

    assert put_together(MANIFEST, [(HEADER, [b"abc", b"", bytes(200)])]) == b"".join(
        [
            b"\x89BLP\x02",
            checked(b"\x20\x99\xa7layered\x01\x00\xc2\xc2\xc4\x04hash\xc4\x04name\x91\xc4\x03key\xc0"),
            checked(b"\x17\x95\x94\x02\xcd\x01\x2c\x01\x01\x00\xc4\x01m\xc4\x01p\xc4\x06secret"),
            checked(b"\x04\x03\x00\xc8\x01"),
            checked(b"abc"),
            checked(bytes(200)),
        ]
    )


@given(documents)
def test_what_is_written_is_read(document):
    assert take_apart(put_together(*document)) == document


@given(st.integers(0, 2**42 - 1))
def test_varints_round_trip(number):
    assert records.parse_varint(b"x" + records.varint(number) + b"x", 1) == (number, 1 + len(records.varint(number)))


@pytest.mark.parametrize("spelling", [b"", b"\x80", b"\x80\x00", b"\xff" * 6 + b"\x01"])
def test_a_padded_or_unfinished_varint_is_refused(spelling):
    with pytest.raises(bp.DamagedError):
        records.parse_varint(spelling)


@given(st.integers(0, 20_000))
def test_section_cost_is_what_a_section_adds(size):
    without, added = (put_together(MANIFEST, [(HEADER, sections)]) for sections in ([], [bytes(size)]))
    assert len(added) - len(without) == records.section_cost(size)


def test_every_flipped_bit_and_every_cut_is_found():
    data = put_together(*pages_of([[b"abc", b"", b"defg"], [], [b"h"]]))
    for position in range(len(data)):
        for damaged in [data[:position], *(flipped(data, position, bit) for bit in range(8))]:
            with pytest.raises(bp.FormatError):
                check(damaged)


@given(documents, st.binary(min_size=1))
def test_appended_bytes_are_found(document, tail):
    with pytest.raises(bp.DamagedError, match="stray bytes"):
        check(put_together(*document) + tail)


@given(st.lists(st.binary(max_size=40), max_size=4), st.booleans())
def test_any_payloads_with_good_checksums_give_only_our_errors(payloads, real_manifest):
    with pytest.raises(bp.Error):
        check((MANIFEST.encode() if real_manifest else PREAMBLE) + b"".join(map(records.record, payloads)))


@pytest.mark.parametrize(
    "payload",
    [
        msgspec.msgpack.encode(("layered", 1, b"key", b"name", "a fifth field")),
        msgspec.msgpack.encode(("layered", 0, b"key", b"name")),
        msgspec.msgpack.encode(("\x1b[2J", 1, b"key", b"name")),
        b"\x94\xa7layered\xcc\x01\xc4\x03key\xc4\x04name",
        b"\x94\xa2\xff\xfe\x01\xc4\x00\xc4\x00",
        b"\x95\xa1a\x01\xc4\x00\xc4\x00" + b"\x91" * 100_000,
    ],
    ids=["extra field", "no pages", "escape", "long integer", "not UTF-8", "deep nesting"],
)
def test_a_manifest_has_one_spelling(payload):
    with pytest.raises(bp.DamagedError, match="manifest is malformed"):
        check(SIGNATURE + b"\x01" + records.record(payload))


@pytest.mark.parametrize("runs", [(), ((1, 1),), ((0, 2), (2, 3)), ((2, 3), (0, 1)), ((0, 4),)])
def test_the_pages_of_an_extract_have_one_spelling(runs):
    with pytest.raises(bp.DamagedError, match="manifest is malformed"):
        check(replace(MANIFEST, page_count=3, runs=runs).encode())


def test_a_later_version_and_a_foreign_file_say_what_they_are():
    with pytest.raises(bp.FormatError, match="version 3"):
        check(b"\x89BLP\x03" + bytes(100))
    with pytest.raises(bp.FormatError, match="not a blindpress file"):
        check(b"\x89PNG\r\n\x1a\n")


def test_what_users_bring_is_within_the_limits():
    limits.check_geometry(Geometry(28_087, 19_866, 4, 16))
    check(put_together(*pages_of([[]] * 3000)))


def test_a_receipt_is_whole_and_fits_one_file():
    file = io.BytesIO()
    write_receipt(file, MANIFEST, [b"lengths"])
    receipt = file.getvalue()
    assert list(read_receipt(io.BytesIO(receipt), MANIFEST)) == [b"lengths"]
    with pytest.raises(bp.OfferError, match="another file"):
        list(read_receipt(io.BytesIO(receipt), replace(MANIFEST, commitment=b"other")))
    for position in range(len(receipt)):
        for damaged in (receipt[:position], flipped(receipt, position), receipt + b"\0"):
            with pytest.raises(bp.FormatError):
                list(read_receipt(io.BytesIO(damaged), MANIFEST))


@pytest.mark.parametrize("lose_bytes", [False, True])
def test_salvage_finds_the_pages_after_any_damage(lose_bytes):
    manifest, pages = pages_of([[b"\x10\x95\x94" * 30], [bytes(100)], [b"last"]])
    data = put_together(manifest, pages)
    for position in range(len(manifest.encode()), len(put_together(manifest, pages[:1]))):
        damaged = data[:position] + data[position + 1 :] if lose_bytes else flipped(data, position, 7)
        found = [entry.header.index for entry in surviving_entries(Container(io.BytesIO(damaged)))]
        assert found in ([1, 2], [0, 1, 2])


def test_false_pages_cannot_order_unbounded_work_from_a_salvage():
    headers = [replace(HEADER, index=index).encode() + records.table([100_000]) for index in range(2000)]
    container = Container(io.BytesIO(replace(MANIFEST, page_count=2000).encode() + b"".join(headers) + bytes(200_000)))
    assert 0 < len(list(surviving_entries(container))) < 2000
    assert container.records.bytes_checked < 70 * container.records.size
