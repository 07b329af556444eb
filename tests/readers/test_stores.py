import gzip
import io
import pickle
import sys

import pytest
import zstandard
from labelled_rows import table
from polars.testing import assert_frame_equal

import oddwire
from oddwire.engine.spread.errand import errand
from oddwire.engine.spread.portions import Portion
from oddwire.readers.inputs import find_inputs
from oddwire.synthetic.stories import capture_of, scans


@pytest.fixture(scope="module")
def put():
    """Store bytes under a key of s3://traffic, on a server on loopback."""
    import boto3
    from moto.server import ThreadedMotoServer

    (server := ThreadedMotoServer("127.0.0.1", 0, verbose=False)).start()
    environment = {
        "AWS_ENDPOINT_URL": f"http://127.0.0.1:{server.get_host_and_port()[1]}",
        "AWS_EC2_METADATA_DISABLED": "true",
        "AWS_DEFAULT_REGION": "us-east-1",
        "NO_PROXY": "127.0.0.1",
        **dict.fromkeys(("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"), "dummy"),
    }
    with pytest.MonkeyPatch.context() as patch:
        for name, value in environment.items():
            patch.setenv(name, value)
        (client := boto3.client("s3")).create_bucket(Bucket="traffic")
        yield lambda key, content: client.put_object(Bucket="traffic", Key=key, Body=content)
        client.close()
    server.stop()


def test_a_prefix_is_read_like_a_folder(put, save, tmp_path):
    first, second = capture_of([scans.sweep]), capture_of([scans.scan], seed=2)
    files = {"z.pcap": first, "a/plain.gz": second, "a/copy": gzip.compress(first), "notes.txt": b"hello\n"}
    put("day/a/", b"")
    for name, content in files.items():
        put(f"day/{name}", content)
        save(content, name)
    names = [source.name.removeprefix(f"{tmp_path}/") for source in find_inputs(tmp_path)]
    assert [source.name for source in find_inputs("s3://traffic/day/")] == [f"s3://traffic/day/{one}" for one in names]
    with pytest.warns(oddwire.OddwireWarning, match="skipped 2 files"):
        stored, local = oddwire.scan("s3://traffic/day"), oddwire.scan(tmp_path)
    assert stored.incidents == local.incidents != ()
    assert stored.inspection.records == local.inspection.records


def test_a_table_is_judged_where_it_lies(put):
    model, rows = oddwire.train(table(), model="c45"), table(1)
    rows.write_parquet(file := io.BytesIO())
    put("rows.parquet", file.getvalue())
    assert_frame_equal(oddwire.predict(model, "s3://traffic/rows.parquet"), oddwire.predict(model, rows))


@pytest.mark.parametrize(
    ("address", "message"),
    [
        ("s3://traffic/absent", "absent cannot be read: No such file"),
        ("s3://key:secret@traffic/day", "^an input's address must hold no password"),
        ("s3://traffic/day?X-Amz-Signature=1", "^an input's address must hold no password"),
        ("s3://key:se/cret@traffic/day", "^an input's address must hold no password"),
        ("https://token@127.0.0.1:1/day", "^an input's address must hold no password"),
        ("simplecache::s3://key:secret@traffic/day", "^an input's address must hold no password"),
        ("zip://a.pcap::s3://traffic/day.zip", "not a chain"),
        ("nonesuch://traffic", "Protocol not known"),
    ],
)
def test_bad_addresses_are_refused(put, address, message):
    with pytest.raises(oddwire.OddwireError, match=message):
        oddwire.scan(address)


@pytest.mark.parametrize("name", ["::1.pcap", "fe80::1.pcap", "me@10:30.pcap", "zip::nonesuch://a"])
def test_any_name_in_a_store_is_only_a_name(put, name):
    put(f"odd{len(name)}/{name}", capture_of([scans.sweep]))
    assert oddwire.inspect(f"s3://traffic/odd{len(name)}").files == {"packet capture": 1}


def test_an_output_cannot_replace_an_input_that_has_an_address(save):
    path = save(capture_of([scans.sweep]), "flows.csv")
    with pytest.raises(oddwire.OddwireError, match="is also an input"):
        oddwire.write_flows(path.as_uri(), path)


def test_a_site_is_not_made_under_an_address(save, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(oddwire.OddwireError, match="a site is a folder of this machine"):
        oddwire.scan(save(capture_of([scans.sweep])), site="s3://traffic/site")


def test_the_command_line_takes_indicators_from_a_store(put, cli, save):
    put("listed.txt", b"198.51.100.7\n")
    done = cli("scan", save(capture_of([scans.sweep])), "--indicators", "s3://traffic/listed.txt")
    assert done.returncode == 0, done.stderr


def test_a_worker_refuses_an_object_that_has_changed(put):
    put("growing/a.pcap", content := capture_of([scans.sweep]))
    task = pickle.dumps(Portion(find_inputs("s3://traffic/growing")))
    put("growing/a.pcap", content[:100])
    (parcel,) = errand(pickle.dumps(list), task)
    assert "another size on a worker" in str(pickle.loads(zstandard.decompress(parcel)))


def test_a_missing_driver_is_named(put, monkeypatch):
    monkeypatch.delitem(sys.modules["fsspec.registry"]._registry, "s3", raising=False)
    monkeypatch.setitem(sys.modules, "s3fs", None)
    with pytest.raises(oddwire.OddwireError, match=r"oddwire\[s3\]"):
        oddwire.scan("s3://traffic/day")


@pytest.mark.slow
def test_workers_read_the_store_themselves(put):
    from clustered import cluster_of

    for number, story in enumerate((scans.sweep, scans.scan)):
        put(f"night/{number}.pcap.gz", gzip.compress(capture_of([story], number)))
    with cluster_of(2) as cluster:
        assert oddwire.scan("s3://traffic/night", scheduler=cluster.address) == oddwire.scan("s3://traffic/night")
