"""Scans, guessing, floods and worms."""

from oddwire.synthetic.stories import floods, guessing, scans, worms

CASES = {
    "ARP sweep, 100 addresses a second": ("host_sweep", scans.sweep),
    "Port scan, 250 ports a second": ("port_scan", scans.scan),
    "Port scan, a port in 5 minutes": ("port_scan", scans.slow_scan),
    "SSH guessing seen only as flows, a session in 2 s": ("password_guessing", guessing.ssh_guessing),
    "FTP guessing at one user, a try in 2 s": ("password_guessing", guessing.ftp_guessing),
    "Spraying, a user in 20 s": ("password_guessing", guessing.spraying),
    "Guessing at a web form, 5 tries a second": ("password_guessing", guessing.form_guessing),
    "Forged SYN flood, 1,000 a second": ("flood", floods.syn_flood),
    "Reflected flood, 1,000 a second": ("flood", floods.reflection),
    "HTTP flood, 250 a second": ("flood", floods.http_flood),
    "Slowloris, opening 100 a second": ("flood", floods.slowloris),
    "Worm, 2 addresses a second": ("worm", worms.worm),
}
