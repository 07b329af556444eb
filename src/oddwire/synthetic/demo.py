"""The demo capture: three hours of a small office, with a few attacks and their look-alikes."""

from oddwire.synthetic.stories import capture_of, office, scans


def demo_capture() -> bytes:
    return capture_of([office.work, *scans.LOOK_ALIKES, *scans.ATTACKS])
