import pytest
from harness import params
from servers.brokers import PASSWORD, USER


def secure(broker, how, server="localhost"):
    folder = broker.certificates.folder
    port = broker.tls_port if how == "password" else broker.certificate_port
    login = {
        "password": {"User": USER, "Password": PASSWORD},
        "certificate": {"CertificateFile": folder / f"{USER}.pem", "KeyFile": folder / f"{USER}.key"},
    }[how]
    return {"Url": f"{broker.scheme}s://{server}:{port}", "CaFile": broker.certificates.ca, **login}


@pytest.mark.parametrize("how", ["password", "certificate"])
def test_messages_cross_verified_tls(shop, office, broker, address, how):
    office.receives(None, address, **secure(broker, how))
    office.run()
    shop.fill(30, 70_000)
    shop.sends(None, address, **secure(broker, how))
    shop.run()
    office.run()
    assert office.depth("In") == 30


@pytest.mark.parametrize("fault", ["authority", "system's authorities", "name", "password", "certificate", "no file"])
def test_a_bad_login_or_server_gets_nothing_and_no_password_is_shown(shop, listening, broker, address, fault):
    folder = broker.certificates.folder
    stranger = {"CertificateFile": folder / "stranger.pem", "KeyFile": folder / "stranger.key"}
    settings = {
        "authority": {**secure(broker, "password"), "CaFile": folder / "stranger.pem"},
        "system's authorities": {**secure(broker, "password"), "CaFile": ""},
        "name": secure(broker, "password", "127.0.0.1"),
        "password": {**secure(broker, "password"), "Password": PASSWORD + "2"},
        "certificate": {**secure(broker, "certificate"), **stranger},
        "no file": {**secure(broker, "password"), "CaFile": folder / "missing.pem"},
    }[fault]
    shop.edit("etc/sluice.xml", "</component>", params(LogLevel="debug") + "</component>")
    shop.sends(None, address, **settings)
    shop.put("Out", "secret")
    said = shop.refuse("run", "--until-idle")
    assert "is down" in said and "Timeout" not in said and "CANARY" not in said
    assert shop.depth("Out") == 1


@pytest.mark.parametrize(
    "role, values, culprit",
    [
        ("sends", {"Url": "amqp://127.0.0.1"}, "mqtts://HOST"),
        ("sends", {"Url": "mqtt://shop:CANARY@127.0.0.1"}, "User and Password"),
        ("sends", {"Url": "mqtt://127.0.0.1:99999"}, "Url"),
        ("sends", {"CaFile": "ca.pem"}, "need TLS"),
        ("sends", {"Url": "mqtts://127.0.0.1", "CertificateFile": "a.pem"}, "KeyFile"),
        ("sends", {"Queue2": "Other"}, "Address"),
        ("sends", {"Queue1": "Otu"}, "Otu"),
        ("sends", {"Queue1": "News"}, "subscriptions"),
        ("sends", {"Queue2": "Out", "Address2": "b"}, "twice"),
        ("sends", {"Address1": "a/<Location>"}, "<Location>"),
        ("sends", {"Address1": "a/#"}, "a/#"),
        ("receives", {"Address1": "a/#/b"}, "a/#/b"),
        ("receives", {"Address1": "<header.To>"}, "<header.NAME>"),
    ],
)
def test_check_finds_bad_settings(make_site, role, values, culprit):
    shop = make_site("shop", "mqtt")
    shop.configure('<topic purpose="News"><subscription>Out</subscription></topic>')
    getattr(shop, role)("mqtt://127.0.0.1", "a", **values)
    said = shop.refuse("check")
    assert culprit in said and "CANARY" not in said
