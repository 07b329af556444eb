import numpy as np
import polars as pl
import pytest
from labelled_rows import table

from oddwire import OddwireError
from oddwire.api.model_inputs import Tables
from oddwire.features.dataset import TableOptions, prepare

ROW = pl.int_range(pl.len())


def prepared(rows, **options):
    return prepare(rows, TableOptions(**options))


@pytest.mark.parametrize(
    ("name", "values", "reason"),
    [
        ("Flow ID", ROW * 7 % 1000, "an id"),
        ("n", ROW + 5, "an id"),
        ("n", ROW.shuffle(0), "an id"),
        ("RecordID", ROW * 7 % 1000, "an id"),
        ("token", pl.format("c{}x", ROW), "an id"),
        ("peer", pl.format("10.0.0.{}", ROW % 9), "an address"),
        ("peer", pl.format("fe80::{}", ROW % 9), "an address"),
        ("Src Port", ROW % 77, "a client's port"),
        ("when", pl.format("2024-01-0{} 10:00", ROW % 9 + 1), "a time"),
        ("when", pl.format("{} March 2024", ROW % 9 + 1), "a time"),
        ("seen", 1.7e9 + ROW * 3.5, "a time"),
        ("day", pl.date(2024, 1, ROW % 9 + 1), "a time"),
        ("bad", (pl.col("label") != "normal").cast(int), "a second label"),
        ("code", pl.col("label").rank("dense"), "a second label"),
        ("verdict", pl.col("label").replace({"normal": "Benign", "flood": "Bad"}), "a second label"),
        ("bad", pl.col("label").replace_strict({"normal": "No"}, default="Yes"), "a second label"),
        ("family", pl.col("label").replace("normal", ""), "a second label"),
        ("nothing", pl.lit("?"), "empty"),
    ],
)
def test_columns_that_leak_are_dropped_unless_kept(name, values, reason):
    rows = table().with_columns(values.alias(name))
    assert prepared(rows)[1].dropped == {name: reason}
    assert name in prepared(rows, keep=[name.upper()])[0].features or reason == "empty"


def test_a_dropped_column_gives_way_as_the_label():
    rows = table().with_columns(attack=pl.col("label").replace("theft", "flood"))
    assert [prepared(rows, drop=drop)[1].label for drop in ([], ["attack"])] == ["attack", "label"]


def test_spans_of_time_are_seconds():
    rows = pl.DataFrame({"label": ["normal"] * 3}).with_columns(wait=pl.duration(milliseconds=ROW * 500))
    assert prepared(rows)[0].features["wait"].to_list() == [0, 0.5, 1]


def test_equal_rows_merge_once_their_ids_are_gone():
    data, intake = prepared(pl.concat([table(), table()[:100]]).with_row_index("id"))
    assert (intake.rows, intake.distinct, data.counts.sum()) == (1700, 1600, 1700)


@pytest.mark.parametrize(
    ("labels", "options", "classes"),
    [
        (["normal.", "smurf.", "nmap.", "back."], {}, ("normal", "dos", "probe")),
        (["normal.", "smurf.", "nmap.", "back."], {"classes": "original"}, ("normal", "back", "nmap", "smurf")),
        (["normal", "smurf", "worm", None], {"classes": "binary"}, ("normal", "attack")),
        (["BENIGN", "BENIGN", " benign", "Normal", "worm", "Bot"], {}, ("Normal", "Bot", "worm")),
        ([0, 1, 1, 0], {}, ("0", "1")),
        (["Normal", "Background", "Botnet"], {}, ("Normal", "Botnet")),
        (["Background", "Botnet"], {"normal": "background"}, ("Background", "Botnet")),
        (["ok", "bad"], {"normal": "OK"}, ("ok", "bad")),
        (["flow=From-Normal-V42", "flow=From-Botnet-V42-DNS", "flow=Background-UDP"], {}, ("normal", "botnet")),
    ],
)
def test_labels_become_classes(labels, options, classes):
    assert prepared(pl.DataFrame({"size": range(len(labels)), "Label": labels}), **options)[0].classes == classes


def test_cells_are_read_as_people_write_them():
    cells = [" 1 ", "Infinity", "?", "0x10", "1e3", "", "NaN", "TRUE"]
    rows = pl.DataFrame({"n": cells, "kind": [*"aAbcdefg"], "label": "normal"})
    features = prepared(rows)[0].features
    assert features["n"].to_list() == [1, None, None, 16, 1000, None, None, 1]
    assert features["kind"].to_list()[:2] == ["a", "a"]


@pytest.mark.parametrize(
    ("rows", "options", "message"),
    [
        ({"a": [1], "b": [2]}, {}, "found no labels in a and b; name their column with --label"),
        ({"a": [1], "label": ["ok"]}, {}, "name the normal one with --normal .it has ok"),
        ({"a": [1], "label": ["normal"]}, {"drop": ["b"]}, "there is no column 'b'"),
        ({"a": [1], "label": [b"\xff"]}, {}, "column 'label' holds neither numbers nor words"),
        ({"id": [1], "label": ["normal"]}, {}, "no column is left"),
        ({"a": ["1", "2", "many"], "label": "normal"}, {}, "column 'a' should hold plain numbers, but has 'many'"),
        ({"a": ["1,000", "2,000"], "label": "normal"}, {}, "but has '1,000'"),
        ({"a": np.arange(300) % 7, "label": np.arange(300)}, {"normal": "0"}, "300 classes"),
    ],
)
def test_what_is_unclear_is_named(rows, options, message):
    with pytest.raises(OddwireError, match=message):
        prepared(pl.DataFrame(rows), **options)


@pytest.mark.parametrize(
    ("path", "data_set", "label", "features", "dropped"),
    [
        ("kdd99/corrected.gz", "KDD", "label", 41, []),
        ("nsl-kdd/KDDTest-21.txt.gz", "NSL-KDD", "label", 41, ["difficulty"]),
        ("nsl-kdd/KDDTest+.arff.gz", "KDD", "class", 41, []),
        ("unsw-nb15/excerpt.csv.gz", "UNSW-NB15", "attack_cat", 40, ["id", "stcpb", "dtcpb", "label"]),
        ("cic-ids2017/original-format", "CICFlowMeter", "Label", 78, []),
        (
            "cic-ids2017/improved/BENIGN_5000.csv.gz",
            "CICFlowMeter",
            "Label",
            83,
            ["id", "Flow ID", "Src IP", "Src Port", "Dst IP", "Timestamp", "Attempted Category"],
        ),
        (
            "netflow-v2/excerpt.csv.gz",
            "NetFlow-v2",
            "Attack",
            39,
            ["IPV4_SRC_ADDR", "L4_SRC_PORT", "IPV4_DST_ADDR", "DNS_QUERY_ID", "Label", "Dataset"],
        ),
    ],
)
def test_published_tables(data, path, data_set, label, features, dropped):
    dataset, intake = prepared(Tables(data / "labelled" / path).whole())
    assert (intake.data_set, intake.label, dataset.features.width) == (data_set, label, features)
    assert [*intake.dropped] == dropped
    if path.startswith("kdd99"):
        assert np.bincount(dataset.y, dataset.counts).tolist() == [60_593, 229_853, 4_166, 16_189, 228]
