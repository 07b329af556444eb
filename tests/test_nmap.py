"""Real Nmap against a real kernel, in a private network namespace that has only its loopback."""

import shutil
import subprocess

import pytest

import oddwire

SCRIPT = """
ip link set lo up
ip address add fd00::2/64 dev lo nodad
timeout 60 tcpdump -i lo -U --immediate-mode -s 128 -B 16384 -Z root -w "$0" 2>log & capture=$!
for _ in $(seq 200); do grep -q listening log && break; sleep 0.05; done
timeout 50 nmap -n -Pn --max-retries 0 --min-rate 2000 --max-rtt-timeout 200ms "$@"
sleep 0.2; kill $capture; wait
"""


def can_run():
    tools = all(map(shutil.which, ["nmap", "tcpdump", "ip", "unshare"]))
    return tools and subprocess.run(["unshare", "-n", "true"], capture_output=True).returncode == 0


@pytest.mark.skipif(not can_run(), reason="needs nmap, tcpdump and the right to make a network namespace")
@pytest.mark.parametrize(
    ("arguments", "kind"),
    [
        *((f"-s{probe} -F 127.0.0.2", "port_scan") for probe in "STNFXAMUYZO"),
        ("-sS -f --top-ports 25 127.0.0.2", "port_scan"),
        ("-sS -g 53 --data-length 30 -F 127.0.0.2", "port_scan"),
        ("-6 -sT -F fd00::2", "port_scan"),
        ("-sS -p 445 --randomize-hosts 127.0.1.0/26", "host_sweep"),
    ],
)
def test_each_kind_of_scan_is_one_alert(tmp_path, arguments, kind):
    command = ["unshare", "-n", "bash", "-ec", SCRIPT, "scan.pcap", *arguments.split()]
    subprocess.run(command, cwd=tmp_path, check=True, capture_output=True, timeout=90)
    assert [alert.kind for alert in oddwire.scan(tmp_path / "scan.pcap").alerts] == [kind]
