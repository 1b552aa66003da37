from pathlib import Path

import pytest
from folder_site import FolderSite
from gnupg import gpg_home


@pytest.fixture(scope="session")
def gpg():
    """It has the keys of everybody. `files` has them as a site would."""
    with gpg_home() as gpg:
        for name in ("site", "partner", "stranger", "revoked"):
            gpg.new_key(f"{name}@test")
        gpg.new_key("rsa@test", kinds=("rsa2048", "rsa2048"), passphrase="sésame 1")
        gpg.new_key("expired@test", "--faked-system-time", "20200101T000000!", expires="1y")
        gpg("--passphrase", "", "--quick-add-key", gpg.fingerprint("partner@test"), "ed25519", "sign", "never")
        gpg.files = {f"{name}.pub": gpg.public_key("--armor", f"{name}@test")
                     for name in ("site", "partner", "expired")}
        gpg.files |= {"rsa.pub": gpg.public_key("rsa@test"), "site.key": gpg.private_key("--armor", "site@test"),
                      "rsa.key": gpg.private_key("rsa@test", passphrase="sésame 1"),
                      "subkeys.key": gpg("--export-secret-subkeys", "partner@test"),
                      "expired.key": gpg.private_key("expired@test")}
        gpg.signed_before_revocation = gpg("-u", "revoked@test", "--sign", stdin=b"text")
        revocation = Path(gpg.command[2], "openpgp-revocs.d", gpg.fingerprint("revoked@test") + ".rev").read_bytes()
        gpg("--import", stdin=revocation.replace(b":-----BEGIN", b"-----BEGIN"))
        gpg.files["revoked.pub"] = gpg.public_key("revoked@test")
        yield gpg


@pytest.fixture
def site(home, gpg, monkeypatch):
    for name, content in gpg.files.items():
        home.write(f"etc/{name}", content)
    monkeypatch.setenv("PASS", "sésame 1")
    return FolderSite(home)
