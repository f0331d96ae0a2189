"""Whether a station rents and takes returns, from the flags and words that feeds use."""

import polars as pl

from dockcast.read import cells
from dockcast.read.columns import Roles, squash
from dockcast.read.status.sample import Sample
from dockcast.read.when import column

_YES = "1 true t yes y oui si sim ja tak open opn opened active inservice operative operational online on ok"
_YES += (
    " stationon enservice enfonctionnement ouvert ouverte abierta operativa activa partialservice fullservice normal"
)
_YES += " connectee connected aktiv inbetrieb"
_NO = "0 false f no n non nao nein nee nei nie closed close cls inactive notinservice outofservice offline off"
_NO += " stationoff horsservice ferme fermee cerrada maintenance enmaintenance planned comingsoon unavailable disabled"
_NO += " endoflife removed decommissioned suspended notinuse deconnectee disconnected"
_NO += " enpanne inaktiv nichtinbetrieb ausserbetrieb"
MEANINGS = dict.fromkeys(_YES.split(), True) | dict.fromkeys(_NO.split(), False)
OPEN_OR_CLOSED = {
    "open",
    "closed",
    "inservice",
    "notinservice",
    "outofservice",
    "ouvert",
    "ferme",
    "abierta",
    "cerrada",
}
MOST_STATES = 6


def flag(spelt: pl.Series, unknown: set[str]) -> pl.Series:
    """True, false or null for each cell. Words that mean neither are added to `unknown`."""
    if not spelt.count():
        return spelt.cast(pl.String).is_null().set(spelt.is_null(), None)
    distinct = spelt.unique().drop_nulls()
    words = [str(word).strip() for word in distinct]
    meanings = [MEANINGS.get(squash(word.removesuffix(".0"))) for word in words]
    strange = (word for word, meaning in zip(words, meanings, strict=True) if meaning is None)
    unknown.update(word[:40] for word in strange if word.lower() not in cells.MISSING)
    return spelt.replace_strict(distinct, pl.Series(meanings, dtype=pl.Boolean), default=None)


def settle_state(sample: Sample) -> None:
    """Words such as OPEN and CLOSED give a station's state under any header. A bare yes or no could mean anything."""
    if sample.roles.keys() & {"state", "is_renting"}:
        return
    for position in sample.unclaimed():
        spelt = sample.cells(position)
        if spelt.dtype == pl.String and spelt.head(200).n_unique() <= MOST_STATES:
            words = {squash(word) for word in spelt.drop_nulls().unique()}
            if words and words <= MEANINGS.keys() and words & OPEN_OR_CLOSED:
                sample.roles["state"] = position
                return


def service_flags(block: pl.DataFrame, roles: Roles, unknown: set[str]) -> list[pl.Series]:
    """`renting` and `returning`. A station does both unless something says that it does not."""

    def says(role: str, by_default: bool) -> pl.Series:
        if role not in roles:
            return pl.repeat(by_default, block.height, eager=True)
        return flag(column(block, roles, role), unknown).fill_null(by_default)

    is_open = says("is_installed", True) & says("state", True) & ~says("is_locked", False)
    return [(is_open & says(f"is_{service}", True)).alias(service) for service in ("renting", "returning")]
