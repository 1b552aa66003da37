"""Against real servers."""
import pytest

import transfer_conformance as conformance
from servers import file_servers
from transfer_conformance import Site, noise


def site_of(served):
    return Site("FTP", served.root, served.params)


@pytest.fixture(params=[file_servers.vsftpd, file_servers.pyftpdlib])
def site(request):
    with request.param() as served:
        yield site_of(served)


class TestFtp(conformance.Folders, conformance.Target):
    pass


@pytest.mark.parametrize("tls, passive", [("NONE", True), ("NONE", False), ("EXPLICIT", True), ("IMPLICIT", True)])
def test_files_go_both_ways_in_each_mode(home, tls, passive):
    with file_servers.vsftpd(tls) as served:
        site = site_of(served)
        site.send(home, FtpPassive=passive)
        site.collect(home, FtpPassive=passive)
        home.drop("up", noise(3_000_000))
        site.put("in/down", noise(3_000_000, 2))
        home.run()
        assert (site.files(), home.delivered()) == ({"out/up": noise(3_000_000)}, {"down": noise(3_000_000, 2)})


def test_one_short_upload_after_another_goes_through_ftps(home):
    with file_servers.vsftpd("EXPLICIT") as served:
        site_of(served).send(home)
        for number in range(20):
            home.drop(f"f{number}", "x")
        done = home.attempt("run", "--until-idle")
        assert (done.returncode, len(site_of(served).files()), "warning" in done.said) == (0, 20, False), done.said


def test_a_certificate_that_is_not_trusted_is_refused(home):
    with file_servers.vsftpd("EXPLICIT") as served:
        del served.params["FtpCaFile"]
        site_of(served).send(home)
        home.drop("a", "x")
        assert "certificate" in home.refuse("run", "--until-idle")
        assert site_of(served).files() == {}


@pytest.mark.parametrize("direction", ["up", "down"])
def test_twenty_kills_lose_tear_and_repeat_nothing(home, direction):
    with file_servers.vsftpd() as served:
        conformance.survive_kills(home, site_of(served), direction)
