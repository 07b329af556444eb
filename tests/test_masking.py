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
