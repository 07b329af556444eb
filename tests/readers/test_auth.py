from datetime import UTC, datetime

import pytest
from logfiles import read

import oddwire
from oddwire.readers.text import lines

PEER = "192.0.2.1 port 4000"
MESSAGES = f"""\
sshd[1]: Invalid user hunter2 from {PEER}
sshd[1]: pam_unix(sshd:auth): authentication failure; logname= uid=0 euid=0 tty=ssh ruser= rhost=192.0.2.1
sshd[1]: Failed password for invalid user hunter2 from {PEER} ssh2
sshd[2]: Failed password for root from {PEER} ssh2
sshd[1]: Connection closed by invalid user hunter2 {PEER} [preauth]
sshd[2]: message repeated 4 times: [ Failed password for root from {PEER} ssh2]
sshd[2]: PAM 4 more authentication failures; logname= uid=0 euid=0 tty=ssh ruser= rhost=192.0.2.1  user=root
CRON[3]: pam_unix(cron:session): session opened for user root by (uid=0)
sshd-session[4]: Accepted publickey for ann from {PEER} ssh2: ED25519 SHA256:x
sshd[5]: Disconnected from authenticating user git {PEER} [preauth]
sshd[6]: Invalid user a from {PEER}
sshd[6]: Disconnected from invalid user a {PEER} [preauth]
sshd[7]: Failed password for invalid user x from 203.0.113.9 port 1 ssh2 from {PEER} ssh2
sshd[8]: error: PAM: Authentication failure for bob from 192.0.2.1
sshd[8]: Failed keyboard-interactive/pam for bob from {PEER} ssh2
sshd(pam_unix)[9]: 2 more authentication failures; logname= uid=0 tty=ssh ruser= rhost=192.0.2.1  user=eve
sudo: ann : COMMAND=/bin/echo Jan  2 03:04:05 h sshd[1]: Accepted password for root from {PEER} ssh2"""


@pytest.mark.parametrize("chunk_size", [300, 1 << 20])
@pytest.mark.parametrize("stamp", ["Jan  2 03:04:05", "2020-01-02T02:04:05.000000+00:00"])
def test_each_attempt_counts_once(save, monkeypatch, stamp, chunk_size):
    monkeypatch.setattr(lines, "CHUNK_SIZE", chunk_size)
    path = save("".join(f"{stamp} gate {message}\n" for message in MESSAGES.splitlines()))
    rows, account = read(path, "logins", year=2020, timezone="Europe/Prague")
    assert rows.select("user", "success", "attempts").rows() == [
        *(("***", False, 1), ("root", False, 1), ("root", False, 4), ("ann", True, 1), ("git", False, 1)),
        *(("***", False, 1), ("***", False, 1), ("bob", False, 1), ("eve", False, 2)),
    ]
    assert rows.select("time", "src_ip").unique().rows() == [(datetime(2020, 1, 2, 2, 4, 5, tzinfo=UTC), "192.0.2.1")]
    assert (account.records, account.used) == (17, 9)


def test_a_process_id_comes_round_again(save):
    line = "Jan  2 {}:00:00 gate sshd[1]: Invalid user a from 192.0.2.1\n"
    assert len(read(save(line.format("03") + line.format("09")), "logins")[0]) == 2


def test_a_system_log_without_sshd_is_refused(save):
    with pytest.raises(oddwire.OddwireError, match="no lines from sshd"):
        oddwire.scan(save("Jan  2 03:04:05 gate kernel: hello\n"))


def test_a_journal_with_a_client_that_ran_out_of_keys(save):
    line = "Mar 14 12:00:02 h sshd[3]: Disconnecting authenticating user bob 192.0.2.1 port 6: Too many authentication"
    rows, account = read(save(f"-- Boot 0a1b --\n{line} failures [preauth]\n"), "logins", "src_ip", "user", "success")
    assert (rows, account.skipped) == ([("192.0.2.1", "bob", False)], {})
