"""A small office and its ordinary work, which the other stories take place in."""

from oddwire.synthetic.traffic import Traffic

LENGTH = 3 * 3600
GATEWAY, FILE_SERVER, WEB_SERVER, MONITOR = ("10.8.0.1", "10.8.0.10", "10.8.0.11", "10.8.0.12")
DESKS = [f"10.8.0.{number}" for number in range(50, 74)]
SITES = [f"198.51.100.{number}" for number in range(3, 250, 7)]


def work(traffic: Traffic) -> None:
    for _ in range(400):
        time, desk = traffic.random.uniform(0, LENGTH), traffic.random.choice(DESKS)
        name = b"\x04site\x07example\x00\x00\x01\x00\x01"
        question, answer = (b"\x12\x34" + flags + b"\x00\x01" + bytes(6) + name for flags in (b"\x01\x00", b"\x81\x80"))
        traffic.resolve(time, desk, GATEWAY, answered=True)
        traffic.ask(time + 0.01, desk, GATEWAY, 53, question, answer)
        server, port = traffic.random.choice([(FILE_SERVER, 445), *[(traffic.random.choice(SITES), 443)] * 4])
        sent, received = (traffic.random.randbytes(traffic.random.randrange(100, most)) for most in (600, 4000))
        traffic.connect(time + 0.02, desk, server, port, sent, received)


ATTACKS = ()
LOOK_ALIKES = (work,)
