"""Beacons, remote control and exfiltration."""

from oddwire.synthetic.stories import control

CASES = {
    "TLS beacon to a rotating name, 80 calls, every minute": ("beacon", control.tls_beacon),
    "HTTP beacon to an address, 60 calls, every 10 s": ("beacon", control.http_beacon),
    "UDP beacon, 30 calls, every 5 minutes": ("beacon", control.udp_beacon),
    "ICMP beacon, 50 calls, every 150 s": ("beacon", control.icmp_beacon),
    "Reverse shell, 12 commands, every 8 s": ("remote_control", control.reverse_shell),
    "IRC bot, pinged every 90 s": ("remote_control", control.irc_bot),
    "Calls to a dead server, 80 tries, every 5 s": ("remote_control", control.dead_server),
    "Upload of 5 MB in 6 parts, every 30 s": ("exfiltration", control.theft),
}
