import sqlite3
import stat
from contextlib import closing

import pytest

import oddwire
from oddwire.outputs.formats import MODULES
from oddwire.synthetic.stories import capture_of, scans


@pytest.fixture
def capture(save):
    return save(capture_of([scans.sweep, scans.scan, scans.slow_scan]))


@pytest.fixture
def site(tmp_path, capture):
    oddwire.scan(capture, site=tmp_path / "site")
    return tmp_path / "site"


def test_allowing_an_incident_hides_it_before_and_after(cli, site, capture):
    other, slow = oddwire.history(site)
    result = cli("allow", slow.id[:6], "--site", site, "--reason", 'ours\n"\x1b[2J')
    assert (result.returncode, slow.id in result.stdout, "\x1b" in result.stdout) == (0, True, False)
    assert oddwire.history(site) == (other,)
    again = oddwire.scan(capture, site=site)
    assert (again.incidents, again.allowed) == ((other,), (slow,))
    assert "# Your own networks" in (site / "settings.toml").read_text()
    oddwire.disallow(site, 1)
    assert len(oddwire.history(site)) == 2


def test_an_incident_of_several_kinds_gets_an_entry_for_each(site):
    both, slow = oddwire.history(site)
    assert [entry.kind for entry in oddwire.allow(site, both.id, reason="ours").entries] == ["port_scan", "host_sweep"]
    assert oddwire.history(site) == (slow,)


def test_a_dry_run_shows_what_would_be_hidden_and_changes_nothing(site):
    assert len(oddwire.allow(site, network="10.8.0.0/24", reason="lab", dry_run=True).hides) == 1
    assert oddwire.allowances(site) == ()


def test_the_owner_alone_can_read_it(site):
    oddwire.allow(site, host="10.8.0.1", reason="gateway")
    assert {stat.S_IMODE(path.stat().st_mode) for path in (site, *site.iterdir())} == {0o700, 0o600}


def test_settings_apply_unless_an_option_replaces_them(site, capture):
    (site / "settings.toml").write_text('\ufeffhome_networks = ["10.8.0.0/24"]\r\n')
    assert oddwire.scan(capture, site=site).inspection.home_networks == ("10.8.0.0/24",)
    assert oddwire.scan(capture, site=site, home_net="10.0.0.0/8").inspection.home_networks == ("10.0.0.0/8",)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('[[allow]]\nhost = "10.0.0.1"\nprot = 80\nreason = "x"', "unknown field `prot`"),
        ('[[allow]]\nhost = "10.0.0.1"', "reason"),
        ("home_networks = [", "not valid TOML"),
        ('home_networks = ["home"]', "192.168.0.0/16"),
    ],
)
def test_a_mistake_in_the_settings_is_named(site, text, cause):
    (site / "settings.toml").write_text(text)
    with pytest.raises(oddwire.OddwireError, match=cause):
        oddwire.history(site)


def test_a_newer_a_damaged_or_a_missing_site_is_refused(site):
    with closing(sqlite3.connect(site / "site.db")) as database:
        database.execute("PRAGMA user_version = 99")
    with pytest.raises(oddwire.OddwireError, match="upgrade"):
        oddwire.history(site)
    (site / "site.db").write_bytes(b"not a database" * 100)
    with pytest.raises(oddwire.OddwireError, match="not a database"):
        oddwire.history(site)
    with pytest.raises(oddwire.OddwireError, match="not a site"):
        oddwire.history(site / "other")


@pytest.mark.parametrize(
    "text",
    [
        'allow = [{ host = "10.0.0.1", reason = "old" }]\n# kept\n',
        '[[allow]]\nhost = "10.0.0.1"\nreason = "old"\n\n# kept\n[groups.lab]\nnetworks = ["10.0.0.0/24"]',
    ],
)
def test_a_list_that_was_written_by_hand_can_be_changed(save, text):
    site = (settings := save(text, "site/settings.toml")).parent
    oddwire.allow(site, host="10.0.0.2", reason="new")
    oddwire.disallow(site, 1)
    assert ([entry.reason for entry in oddwire.allowances(site)], "# kept\n" in settings.read_text()) == (["new"], True)


def test_history_exports_what_the_scan_did_with_its_home_networks(cli, capture, tmp_path):
    scan = oddwire.scan(capture, site=tmp_path / "site", home_net="10.8.0.64/30")
    for name in MODULES:
        assert oddwire.export(oddwire.overview(tmp_path / "site"), name) == oddwire.export(scan, name)
    result = cli("history", "--site", "site", "--format", "eve", "--report", "out.html", cwd=tmp_path)
    assert result.stdout == oddwire.export(scan, "eve")
    page = (tmp_path / "out.html").read_text()
    assert ("<h1>2 alerts</h1>" in page, "oddwire search --site site --host" in page) == (True, True)


def test_a_dry_run_removes_nothing(cli, site):
    oddwire.allow(site, host="10.8.0.1", reason="gateway")
    assert cli("allow", "--site", site, "--remove", "1", "--dry-run").returncode == 2
    assert len(oddwire.allowances(site)) == 1
