"""A place is a name, or an address that has none. A channel is one host's calls to one port of one place."""

from datetime import timedelta
from functools import cached_property
from weakref import WeakKeyDictionary

import polars as pl

from oddwire.detectors.contract import Scene
from oddwire.detectors.control.calls import ANSWERS, CALLS, HELLOS, REQUESTS
from oddwire.detectors.control.ports import IS_BORROWED_PORT, IS_ODD_PORT
from oddwire.records.domains import registered_domain
from oddwire.records.networks import NO_SINGLE_HOST

CACHED_FOR = timedelta(minutes=5)  # so long into a log, an address may come from an earlier look-up
BUSIEST_SOURCES = 200  # enough to tell a network from a lone host
WITNESSES = 20  # hosts that show whether look-ups are seen
FEW_PLACES = 5  # fewer say little about a host or a sensor

SOURCE, TARGET, NAME = pl.col("source"), pl.col("target"), pl.col("name")
_PAIR = (SOURCE.hash(1) ^ TARGET.hash(2)).alias("pair")
_HOST_NAME = NAME.str.to_lowercase().str.replace(r"\.?(:\d+)?$", "")
_IS_NAME = _HOST_NAME.str.contains(r"^[^:\[]+\.[^:.]*[a-z][^:.]*$")
_BLOCK = TARGET.str.replace(r"[.:][^.:]*$", "")


def tidy_names(rows: pl.DataFrame) -> pl.DataFrame:
    """Write names in lower case and without a port. An address is no name."""
    names = rows.select(NAME.unique()).with_columns(tidy=pl.when(_IS_NAME).then(_HOST_NAME))
    return rows.with_columns(NAME.replace_strict(names["name"], names["tidy"], return_dtype=pl.String))


def with_channels(rows: pl.DataFrame) -> pl.DataFrame:
    rows = rows.with_columns(place=pl.coalesce(NAME, TARGET))
    rows = rows.with_columns(channel=SOURCE.hash(1) ^ pl.col("place").hash(2) ^ pl.struct("proto", "port").hash())
    return rows.with_columns(channel_flows=pl.sum("flows").over("channel"))


class Places:
    """What the whole input says about the places that hosts call."""

    def __init__(self, scene: Scene) -> None:
        self._home, self._calls = scene.home, scene[CALLS]
        self._answers = tidy_names(scene[ANSWERS])
        stated = pl.concat(scene[part].select(_PAIR, NAME, "flows") for part in (HELLOS, REQUESTS))
        self._stated = tidy_names(stated)

    def named(self, rows: pl.DataFrame) -> pl.DataFrame:
        """Name each target as its source mostly did in TLS and HTTP, or else as the latest look-up did."""
        rows = rows.with_columns(_PAIR).join(self._stated_names, on="pair", how="left")
        rows = rows.join(self._looked_up, on="target", how="left")
        return with_channels(rows.with_columns(name=pl.coalesce(NAME, "looked_up")).drop("looked_up", "pair"))

    @cached_property
    def calls(self) -> pl.DataFrame:
        return self.named(self._calls)

    def calls_where(self, holds: pl.Expr) -> pl.DataFrame:
        """Pick the channels in which this holds for any minute."""
        return self.calls.filter(pl.col("channel").is_in(pl.col("channel").filter(holds).implode()))

    def from_home(self, channels: pl.DataFrame) -> pl.DataFrame:
        """Keep the channels from a home host to a single host, and mark those that stay `inside`."""
        # Where no home host calls anyone, the home networks are unknown, and any client may be one of ours.
        ours = self._home.hold("source") | (~self._home.hold("target") & self._hosts.is_empty())
        channels = channels.filter(ours, ~NO_SINGLE_HOST.hold("target"), SOURCE != TARGET)
        return channels.with_columns(inside=self._home.hold("target"))

    def described(self, channels: pl.DataFrame) -> pl.DataFrame:
        """Add to each channel what speaks for and against its place."""
        own = self.calls.filter(SOURCE.is_in(pl.concat([channels["source"], self._hosts.head(WITNESSES)]).implode()))
        routes = own.select(_PAIR, SOURCE, TARGET, "proto", "port").unique(["pair", "port"])
        routes = self.from_home(routes).filter(~pl.col("inside"))
        routes = routes.with_columns(resolved=TARGET.is_in(self._looked_up["target"].implode()), block=_BLOCK)
        peers = pl.min_horizontal(pl.col(name).filter(IS_ODD_PORT).n_unique() for name in ("target", "port"))
        hosts = routes.group_by(SOURCE).agg(pl.sum("resolved"), peers=peers, routes=pl.len())
        received = own.group_by(SOURCE).agg(host_received=pl.sum("received"))
        # A host that calls few places is taken to look them up as the others do.
        usual = pl.lit(routes["resolved"]).mean()
        resolves = (pl.col("resolved").fill_null(0) + FEW_PLACES * usual) / (pl.col("routes").fill_null(0) + FEW_PLACES)
        neighbours = routes.group_by(SOURCE, "block", "port").agg(neighbours=pl.len() - 1)
        shared = self.calls.filter(pl.col("place").is_in(channels["place"].implode()))
        users = shared.group_by("place").agg(users=SOURCE.n_unique())
        stated = self._stated_names.select("pair", states_name=NAME.is_not_null())
        past_cache = pl.col("last_seen") >= pl.lit(self._answers["first_seen"]).min() + CACHED_FOR
        return (
            channels.with_columns(_PAIR, block=_BLOCK, domain=registered_domain(NAME))
            .join(hosts, on="source", how="left")
            .join(received, on="source", how="left")
            .join(neighbours, on=["source", "block", "port"], how="left")
            .join(users, on="place", how="left")
            .join(stated, on="pair", how="left")
            .join(self._domains, on="domain", how="left")
            .with_columns(
                pl.col("peers", "neighbours", "siblings").fill_null(0),
                users=pl.max_horizontal("users", SOURCE.n_unique().over("place")),
                resolves=resolves.fill_null(0),
                hosts=len(self._hosts),
                unresolved=(~TARGET.is_in(self._looked_up["target"].implode()) & past_cache).fill_null(False),
                knows_protocols=self._knows_protocols,
                has_ftp=pl.col("pair").is_in(routes.filter(port=21)["pair"].implode()),
            )
        )

    @cached_property
    def _stated_names(self) -> pl.DataFrame:
        names = self._stated.with_columns(lot=pl.col("pair") ^ NAME.hash())
        uses = (pl.sum("flows").over("lot") * NAME.is_not_null()).cast(pl.UInt64)
        names = names.sort(uses * 2**32 + pl.col("lot") // 2**32)  # one key sorts several times faster than two
        return names.unique("pair", keep="last").select("pair", NAME)

    @cached_property
    def _looked_up(self) -> pl.DataFrame:
        answers = self._answers.drop_nulls("name").sort("last_seen", NAME.hash())
        return answers.unique("target", keep="last").select(TARGET, looked_up=NAME)

    @cached_property
    def _domains(self) -> pl.DataFrame:
        names = pl.concat([self._stated["name"], self._answers["name"]]).drop_nulls().unique().to_frame()
        return names.group_by(domain=registered_domain(NAME)).agg(siblings=pl.len() - 1)

    @cached_property
    def _knows_protocols(self) -> bool:
        """Flow exports and captures of headers recognise nothing, which shows on the web's ports."""
        recognised = pl.col("service").is_not_null()
        web = self._calls.filter(IS_BORROWED_PORT, pl.col("sent") > 0).select(TARGET, recognised)
        if web["target"].n_unique() >= FEW_PLACES:
            return bool(web.select(pl.mean("service") >= 0.5).item())
        return bool(self._calls.select((recognised | pl.col("captured")).any()).item())

    @cached_property
    def _hosts(self) -> pl.Series:
        """Some home hosts, the busiest first."""
        sources = self._calls.group_by(SOURCE).len().top_k(BUSIEST_SOURCES, by=["len", "source"])
        sources = sources.filter(self._home.hold("source"))
        return sources.sort("len", "source", descending=True)["source"]


_PLACES: WeakKeyDictionary[Scene, Places] = WeakKeyDictionary()


def places_of(scene: Scene) -> Places:
    """Work a scene's places out once for all three detectors."""
    if scene not in _PLACES:
        _PLACES[scene] = Places(scene)
    return _PLACES[scene]
