"""The routes of one address."""

from ipaddress import ip_address

from fastapi import APIRouter

from oddwire.console import models
from oddwire.console.views import OpenDesk, drawing, heading
from oddwire.records.incidents import Picture
from oddwire.site.history.reader import History
from oddwire.site.listing import Filter

MOST_PEERS = 100
INCHES = (5, 2)
DRAWN = {"flows": ("flows", 1), "sent": ("megabytes sent", 1e6), "received": ("megabytes received", 1e6)}

routes = APIRouter()


@routes.get("/hosts/{address}")
def host(desk: OpenDesk, address: models.Address) -> models.Host:
    history, (page, _) = History(desk.site), desk.page(Filter(host=address))
    peers = history.peers(address, limit=MOST_PEERS)
    return models.Host(
        address=address,
        at_home=any(ip_address(address) in network for network in desk.home().members),
        timeline=[models.Period(**row) for row in history.timeline(address).rename({"time": "start"}).to_dicts()],
        peers=[models.Peer(**row) for row in peers.rename({"peer": "address"}).to_dicts()],
        peer_count=peers["total"][0] if len(peers) else 0,
        incidents=[heading(*row) for row in page.cards],
        incident_count=page.total,
    )


@routes.get("/hosts/{address}/pictures")
def host_pictures(desk: OpenDesk, address: models.Address) -> list[models.Picture]:
    """Its timeline, drawn."""
    from oddwire.outputs.pictures import TIME, drawn  # Matplotlib loads slowly

    if (hours := History(desk.site).timeline(address)).is_empty():
        return []
    pictures = {
        name: Picture(TIME, f"{label} in an hour", hours["time"].to_list(), (hours[name] / unit).to_list(), bars=True)
        for name, (label, unit) in DRAWN.items()
    }
    with drawing:
        plots = {name: drawn(picture, INCHES) for name, picture in pictures.items()}
    return [models.Picture(kind=name, title=plot.title, url=plot.url) for name, plot in plots.items()]
