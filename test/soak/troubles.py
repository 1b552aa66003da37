"""What goes wrong. A spell is a context that lasts for a turn; a blow falls in the middle of one."""
import contextlib
import re

from harness import BUILD
from probes import probe


@contextlib.contextmanager
def broken_link(estate, dice):
    name = dice.choice(sorted(estate.links))
    link = estate.links[name]
    link.freezes, link.budget = name.endswith("ftp") and dice.random() < 0.2, dice.randrange(3000)
    yield
    link.mend()


@contextlib.contextmanager
def server_outage(estate, dice):
    server = dice.choice([estate.postgres, estate.broker])
    server.stop()
    yield
    server.start()


@contextlib.contextmanager
def full_disk(estate, dice):
    host = some_host(estate, dice)
    host.full.touch()
    yield
    host.full.unlink()


def kill(estate, dice):
    host = some_host(estate, dice)
    host.kill()
    if not host.full.exists():
        host.boot()


def plugin_update(estate, dice):
    """Of a third party's plugin, or of a shipped one to a copy that differs in its last bytes."""
    shop, version = estate.shop, dice.randrange(1, 1 << 30)
    library = probe(shop.path / "libraries", f"acme {version}")
    if shipped := dice.choice([None, None, "file", "messaging", "ftp", "ssh", "database", "mqtt"]):
        library.write_bytes((BUILD / f"lib/sluice/plugins/{shipped}.so").read_bytes() + b"%d" % version)
    command(shop, "plugin", "update", library)
    library.unlink()


def configuration_change(estate, dice):
    """New intervals, which restart the adapters that have one."""
    shop = estate.shop
    text = (shop.path / "etc/sluice.xml").read_text()
    shop.write("next.xml", re.sub(r"(?<=<interval>)\d+", lambda _: str(dice.choice([400, 500, 600])), text))
    command(shop, "config", "apply", shop.path / "next.xml")


def some_host(estate, dice):
    return dice.choice([estate.shop, estate.shop, estate.shop, estate.office])


def command(host, *words):
    """Only a full disk excuses a refusal."""
    (host.attempt if host.full.exists() else host.do)(*words)


SPELLS = [broken_link, broken_link, server_outage, full_disk]
BLOWS = [plugin_update, configuration_change]
