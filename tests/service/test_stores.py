import os
import pickle
import uuid

import fsspec
import pytest

import blindpress as bp
from blindpress.service.stores import Folder, names_one_object, open_store


@pytest.fixture(params=["folder", "memory", "s3"])
def store(request, tmp_path):
    if request.param == "s3":
        return open_store(request.getfixturevalue("s3_url"))
    return open_store(tmp_path / "store" if request.param == "folder" else f"memory://{uuid.uuid4().hex}")


def put(store, name, data, **options):
    with store.create(name, **options) as file:
        file.write(data)


def get(store, name):
    with store.read(name) as file:
        return file.read()


def test_objects_come_back_under_their_names(store):
    objects = {"a": b"top", "b/c/d.blind": b"deep", "b/e [1]*.png": b"glob", "café #%20+.x": os.urandom(300_000)}
    objects["empty"] = b""
    for name, data in objects.items():
        put(store, name, data)
    store = pickle.loads(pickle.dumps(store))
    assert {item.name: item.size for item in store.walk()} == {name: len(data) for name, data in objects.items()}
    assert {name: get(store, name) for name in objects} == objects
    assert (store.find("b"), store.find("missing"), store.find("b/c/d.blind").size) == (None, None, 4)
    with pytest.raises(bp.FileAccessError, match="missing"):
        get(store, "missing")


def test_an_object_is_whole_or_absent_and_replaced_only_by_force(store):
    def fail(name):
        with store.create(name, force=True) as file:
            file.write(b"half")
            raise KeyboardInterrupt

    put(store, "kept", b"first")
    for name in ("kept", "new"):
        with pytest.raises(KeyboardInterrupt):
            fail(name)
    with pytest.raises(bp.FileAccessError, match="already exists"):
        put(store, "kept", b"second")
    assert ([item.name for item in store.walk()], get(store, "kept")) == (["kept"], b"first")
    put(store, "kept", b"third", force=True)
    assert get(store, "kept") == b"third"


def test_force_never_replaces_a_key(store, key, tmp_path):
    key.save(tmp_path / "my.key")
    text = (tmp_path / "my.key").read_bytes()
    for name, saved in {"plain": text, "marked": b"\xef\xbb\xbf" + text, "late": b"# notes\n" * 2000 + text}.items():
        put(store, name, saved)
        with pytest.raises(bp.FileAccessError, match="key"):
            put(store, name, b"x", force=True)
        assert get(store, name) == saved


def test_of_two_writers_the_first_to_finish_wins(store):
    with pytest.raises(bp.FileAccessError, match="already exists"), store.create("contested"):
        put(store, "contested", b"first")
    assert get(store, "contested") == b"first"


@pytest.mark.parametrize("name", ["../x", "/x", "a/../../x", "a//x", "", ".", "a\0"])
def test_no_name_leads_out_of_a_store(store, name):
    for attempt in (lambda: put(store, name, b"x"), lambda: get(store, name), lambda: store.find(name)):
        with pytest.raises(bp.UsageError, match="inside the store"):
            attempt()


def test_links_are_read_through_once_and_never_written_through(tmp_path):
    put(Folder(tmp_path), "elsewhere/photo", b"precious")
    put(Folder(tmp_path), "store/own", b"own")
    (tmp_path / "store/linked").symlink_to(tmp_path / "elsewhere")
    (tmp_path / "store/loop").symlink_to(tmp_path / "store")
    store = Folder(tmp_path / "store")
    assert [item.name for item in store.walk()] == ["linked/photo", "own"]
    with pytest.raises(bp.FileAccessError, match="leads out"):
        put(store, "linked/photo", b"x", force=True)


def test_an_object_is_told_from_a_tree(s3_url):
    put(open_store(s3_url), "a/b", b"x")
    assert [names_one_object(s3_url + tail) for tail in ("/a/b", "/a", "/a/", "")] == [True, False, False, False]
    assert not names_one_object("s3://archive")


def test_a_key_that_cannot_be_reached_is_reported(s3_url):
    store = open_store(s3_url)
    put(store, "a/b", b"x")
    bucket, _, prefix = s3_url.removeprefix("s3://").partition("/")
    fsspec.filesystem("s3").call_s3("put_object", Bucket=bucket, Key=f"{prefix}/a//c", Body=b"y")
    listed = {item.name: item.problem for item in store.walk()}
    assert listed.pop("a/b") == ""
    assert len(listed) == 1  # By its problem, or as a/c where the server merges slashes.


def test_the_remains_of_a_cut_off_upload_are_replaced(s3_url):
    store = open_store(s3_url)
    for name, remains in {"empty": b"", "half": b"who"}.items():
        with store.create(name) as file:
            file.write(b"whole")
            put(store, name, remains)
        assert get(store, name) == b"whole"


def test_a_missing_bucket_is_an_error(s3_server):
    store = open_store("s3://no-such-bucket/x")
    for attempt in (lambda: store.find("a"), lambda: list(store.walk()), lambda: put(store, "a", b"x")):
        with pytest.raises(bp.FileAccessError, match="bucket"):
            attempt()


def test_an_unknown_protocol_is_explained():
    with pytest.raises(bp.FileAccessError, match="nowhere"):
        open_store("nowhere://x").find("y")
