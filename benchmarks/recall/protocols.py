"""Protocol violations and cache poisoning."""

from functools import partial

from oddwire.synthetic.stories import spoofing, violations

CASES = {
    "ARP poisoning of both ends, every 2 s": ("arp_spoofing", spoofing.poisoning),
    "ARP poisoning of one end, every 2 s": ("arp_spoofing", partial(spoofing.poisoning, both_ways=False)),
    "Forged neighbour advertisements, every second": ("arp_spoofing", spoofing.neighbour_poisoning),
    "Three probes with impossible flags, a second apart": ("protocol_violation", violations.odd_flags),
    "Request smuggling": ("protocol_violation", violations.request_smuggling),
    "Four forged DNS answers, 20 s apart": ("protocol_violation", violations.forged_answers),
}
