"""The demo capture: three hours of a small office, with a few attacks and their look-alikes."""

from oddwire.synthetic.stories import Story, capture_of, control, guessing, names, office, scans, urls

ATTACKS = (scans.sweep, scans.scan, guessing.ftp_guessing, control.tls_beacon, names.tunnel, urls.injection)


def demo_capture(*more: Story) -> bytes:
    return capture_of([office.work, *scans.LOOK_ALIKES, control.updaters, *ATTACKS, *more])
