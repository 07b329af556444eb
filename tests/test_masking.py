import polars as pl
import pytest

from oddwire.records.masking import mask_secrets


@pytest.mark.parametrize(
    ("uri", "masked"),
    [
        ("/?user=a&Password=x&next=1", "/?user=a&Password=***&next=1"),
        ("/?pass1=x&passenger=2&accessKey=n", "/?pass1=***&passenger=2&accessKey=***"),
        (
            "/?ctl00$txtPassword=x&user%5Bpass%5D=y&to=ftp://a:b@c/",
            "/?ctl00$txtPassword=***&user%5Bpass%5D=***&to=ftp://***@c/",
        ),
        ("a:b@host:443", "***@host:443"),
        (
            "/a;jsessionid=x?api_key=y&user[pwd]=z#access_token=t",
            "/a;jsessionid=***?api_key=***&user[pwd]=***#access_token=***",
        ),
        ("/?to=%2Fin%3Ftoken%3Dx", "/?to=%2Fin%3Ftoken%3D***"),
        ("ftp://a:b@host/me@home", "ftp://***@host/me@home"),
        ("/tokens/list?q=secret", "/tokens/list?q=secret"),
    ],
)
def test_credentials_in_urls(uri, masked):
    rows = mask_secrets(pl.DataFrame({"uri": [uri], "referrer": [uri], "host": ["a:b@host"]}))
    assert rows.row(0) == (masked, masked, "host")


@pytest.mark.parametrize(
    ("uri", "masked"),
    [
        ("/in?user=a&password=hunter2'%20OR%201=1--", "/in?user=a&password=***#masked-sql-injection"),
        ("/in?token=<script>x&next=1", "/in?token=***&next=1#masked-script-injection"),
        ("/in?password=it's%20me;really", "/in?password=***"),
        ("/in?id=1+AND+2=3&password=hunter2", "/in?id=1+AND+2=3&password=***"),
        (None, None),
    ],
)
def test_a_masked_attack_leaves_only_its_kind_however_often_it_is_read(uri, masked):
    rows = mask_secrets(pl.DataFrame({"uri": [uri, "/?pwd=../../../x"], "referrer": "/", "host": "host"}))
    assert rows["uri"].to_list() == [masked, "/?pwd=***#masked-path-traversal"]
    assert mask_secrets(rows).equals(rows)
