"""NetFlow and IPFIX, in files and in captures."""

from fuzz import checks, mutating
from readers import export_messages as build
from readers.test_netflow import SOUND

from oddwire.synthetic import frames
from oddwire.synthetic.traffic import Traffic

# Counters, addresses, every kind of time, sampling and firewall events, by IANA's numbers.
ELEMENTS = [*range(1, 64), 85, 86, 136, 139, *range(148, 163), *range(176, 184), *range(225, 234), *range(298, 326)]


def _made_up(random):
    """A sound message, but for its template's fields and their values."""
    version, number = random.choice((9, 10)), random.randint(256, 259)
    sizes = (0, 1, 2, 3, 4, 4, 4, 8, 8, 9, 16, build.VARIABLE)
    fields = [(random.choice(ELEMENTS), random.choice(sizes)) for _ in range(random.randint(1, 6))]
    fields += [(*random.choice(build.BASIC), 29305)] * (version == 10 and random.random() < 0.2)

    def value(size):
        if size == build.VARIABLE:
            return random.randbytes(random.choice((0, 4, 300)))
        return random.choice((0, 1, 256**size - 1, 256**size // 2, random.getrandbits(8 * size))) % 256**size

    records = [(*build.record(), *(value(field[1]) for field in fields)) for _ in range(random.randint(1, 9))]
    template = random.choice((build.template, build.template, build.options_template))
    fields = [*build.BASIC, *fields]
    sets = [template(fields, number, version), build.data_set(fields, *records, template_id=number)]
    random.shuffle(sets)
    return build.message(*sets, version=version, domain=random.randrange(3))


def _messages(random):
    sound = (random.choice((_made_up(random), random.choice(SOUND))) for _ in range(random.choice((2, 8, 30))))
    return [random.choice(SOUND), *(mutating.of_bytes(random, one) if random.random() < 0.3 else one for one in sound)]


def files(random, folder):
    (path := folder / "input").write_bytes(b"".join(_messages(random)))
    return checks.read(random, path)


def datagrams(random, folder):
    traffic = Traffic()
    for time, message in enumerate(_messages(random)):
        traffic.send(time, frames.udp(f"192.0.2.{random.randint(1, 2)}", 40000, "192.0.2.9", 2055, message))
    (path := folder / "input").write_bytes(traffic.pcap())
    return checks.read(random, path)


CASES = {files: 1, datagrams: 1}
