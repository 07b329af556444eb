import gzip
import io

import polars as pl
import pytest
from labelled_rows import table
from polars.testing import assert_frame_equal

from oddwire import OddwireError
from oddwire.api.model_inputs import Tables
from oddwire.features.dataset import TableOptions, prepare
from oddwire.readers.labelled import delimited

ROWS = table(normal=30, flood=10)
CSV = ROWS.write_csv()
HEADER, BODY = CSV.split("\n", 1)
ARFF = (
    "% a note\n@RELATION r\n@attribute bytes numeric\n@attribute 'seconds' real\n@attribute noise real\n"
    "@attribute service {http, dns, smtp}\n@attribute label{normal,flood}\n@data\n"
)


def written(method, **options):
    getattr(ROWS, method)(file := io.BytesIO(), **options)
    return file.getvalue()


SPELLINGS = {
    "gzip": gzip.compress(CSV.encode()),
    "tabs": ROWS.write_csv(separator="\t"),
    "decimal commas": ROWS.write_csv(separator=";", decimal_comma=True),
    "windows": "\ufeff" + CSV.replace("\n", "\r\n"),
    "mac": CSV.replace("\n", "\r"),
    "quoted": ROWS.write_csv(quote_style="always"),
    "padded": CSV.replace(",", ", "),
    "title": "Flows of May, by Ann\n\n,,,,\n" + CSV,
    "empty rows": CSV.replace("flood\n", "flood\n\n,,,,\n"),
    "joined files": CSV.replace("flood\n", f"flood\n{HEADER}\n", 1),
    "capitals": CSV.replace("http", "HTTP", 3).replace("normal", "Normal", 2),
    "no last line feed": CSV.rstrip(),
    "arff": ARFF + BODY.replace("http", "'http'"),
    "json lines": ROWS.write_ndjson(),
    "parquet": written("write_parquet"),
    "gzipped parquet": gzip.compress(written("write_parquet")),
    "workbook": written("write_excel", position="B3"),
}


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_every_spelling_gives_the_same_table(save, spelling):
    found, expected = (prepare(Tables(data).whole(), TableOptions())[0] for data in (save(SPELLINGS[spelling]), ROWS))
    assert_frame_equal(found.features, expected.features)
    assert found.types.to_list() == expected.types.to_list()


def test_pieces_are_cut_outside_quotes(save, monkeypatch):
    monkeypatch.setattr(delimited, "PIECE_SIZE", 50)
    rows = pl.DataFrame({"a": [str(number) for number in range(300)], "b": ["one", "two\nlines, too", '"'] * 100})
    batches = [batch for _, batch in Tables(save(rows.write_csv())).batches()]
    assert len(batches) > 20
    assert_frame_equal(pl.concat(batches), rows)


def test_sparse_arff_and_nominal_numbers(save):
    header = "@relation r\n@attribute a real\n@attribute b {7, 8}\n@attribute c string\n@data\n"
    rows = Tables(save(header + "{0 2.5, 2 'it\\'s, so'}\n{1 8}\n")).whole()
    assert rows.rows() == [("2.5", "7", "it's, so"), ("0", "8", "0")]
    assert rows["b"].dtype == pl.Categorical


def test_tables_without_a_header(save):
    assert Tables(save(BODY)).whole().shape == ROWS.shape
    assert len(Tables(save("1,,,,normal\n" + BODY)).whole()) == len(ROWS) + 1
    assert len(Tables(save("tcp,http,5,normal\nudp,dns,7,normal\n")).whole()) == 2
    kdd = Tables(save("0,tcp,http,SF" + ",0" * 37 + "\n")).whole()
    assert (kdd.columns[2], kdd.columns[-1]) == ("service", "dst_host_srv_rerror_rate")
    unsw = Tables(save("59.166.0.0,1390,149.171.126.6,53,udp,CON" + ",0" * 41 + ",,0\n")).whole()
    assert prepare(unsw, TableOptions())[0].classes == ("Normal",)


def test_files_may_order_and_spell_their_columns_differently(save):
    other = save(ROWS.select(reversed(ROWS.columns)).rename(str.upper).write_csv(), "other")
    rows = Tables([save(CSV), other]).whole()
    assert_frame_equal(rows[:40], rows[40:])
    with pytest.raises(OddwireError, match="differ in their columns: noise"):
        Tables([save(CSV), save(ROWS.drop("noise").write_csv(), "other")]).whole()


def test_files_whose_types_clash_are_refused(tmp_path):
    ROWS.write_parquet(tmp_path / "a")
    ROWS.with_columns(noise=pl.lit(b"x")).write_parquet(tmp_path / "b")
    with pytest.raises(OddwireError, match="differ in the type of noise"):
        Tables(tmp_path).whole()


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        (HEADER, "has no rows"),
        (CSV + "1,2\n", "line 42 of .*: it has 2 cells, and the table has 5 columns"),
        (CSV + "1,2,3,4,5,6\n", "line 42 .* 6 cells"),
        (ARFF + "1,2\n", "line 9 .* 2 cells"),
        (CSV.encode("utf-16"), "UTF-16 text; save it as UTF-8"),
        (b"PAR1 and no more", "cannot read"),
        (b"PK\x03\x04 and no more", "as a workbook"),
        (gzip.compress(CSV.encode(), mtime=0)[:-4], "cut off"),
    ],
    ids=lambda value: value[:30],
)
def test_bad_files_are_named(save, content, message):
    with pytest.raises(OddwireError, match=message):
        Tables(save(content)).whole()


def test_a_labelled_zeek_log_gives_its_flows(save):
    fields = "ts uid id.orig_h id.orig_p id.resp_h id.resp_p proto duration conn_state label".replace(" ", "\t")
    lines = [f"170000000{n}.0\tC{n}\t10.0.0.1\t500{n}\t10.0.0.2\t80\ttcp\t{n}.5\tSF\tBenign\n" for n in range(3)]
    rows = Tables(save(f"#separator \\x09\n#path\tconn\n#fields\t{fields}\n{''.join(lines)}")).whole()
    features = prepare(rows, TableOptions())[0].features
    assert features["duration"].to_list() == [0.5, 1.5, 2.5]
    assert not {"src_ip", "src_port", "start", "flow_id", "community_id"} & set(features.columns)
