"""Times the report and each export on made-up port scans, and prints their CPU seconds and sizes."""

import time
from pathlib import Path
from tempfile import TemporaryDirectory

import oddwire
from oddwire.outputs.formats import MODULES
from oddwire.outputs.report import scan_report
from oddwire.synthetic.traffic import START

INCIDENTS, PORTS = 5_000, 30


def main() -> None:
    rows = (
        f"{START + host + port},1,10.1.{host // 250}.{host % 250},40000,10.2.0.{host % 250},{port},tcp,REJ,1,1\n"
        for host in range(INCIDENTS)
        for port in range(1, PORTS + 1)
    )
    with TemporaryDirectory() as folder:
        header = "ts,duration,id.orig_h,id.orig_p,id.resp_h,id.resp_p,proto,conn_state,orig_pkts,resp_pkts\n"
        (log := Path(folder, "conn.csv")).write_text(header + "".join(rows))
        scan = oddwire.scan(log)
    for name in ("report", *MODULES):
        start = time.process_time()
        size = len(scan_report(scan) if name == "report" else oddwire.export(scan, name))
        print(f"{name:9} {len(scan):,} incidents {time.process_time() - start:6.2f} s {size / 1e6:6.2f} MB")


if __name__ == "__main__":
    main()
