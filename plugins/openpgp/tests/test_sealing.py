"""What Encrypt and Sign write, gpg opens."""
import random

import pytest
from folder_site import WRITE

BYTES = random.Random(4).randbytes(400_000)
FILES = {"a.csv": BYTES, "empty": b""}
RSA = 'Passphrase="${env:PASS}"'


def opened(gpg, message, *words):
    """The content, and gpg's report."""
    done = gpg.attempt("--status-fd", 2, *words, "--decrypt", stdin=message)
    assert done.returncode == 0, done.stderr
    return done.stdout, done.stderr.decode()


@pytest.mark.parametrize("attributes, suffix, passphrase, report", [
    ('To="etc/partner.pub"', ".gpg", "", ["GOODMDC"]),
    ('To="etc/rsa.pub" Armor="TRUE" SignWith="etc/site.key"', ".asc", "sésame 1", ["GOODMDC", "GOODSIG", "site@test"]),
    (f'To="etc/partner.pub" SignWith="etc/rsa.key" {RSA}', ".gpg", "", ["GOODMDC", "GOODSIG", "rsa@test"]),
    ('SharedPassphrase="between us"', ".gpg", "between us", ["GOODMDC"]),
])
def test_gpg_decrypts(site, gpg, attributes, suffix, passphrase, report):
    written = site.steps(f"<Encrypt {attributes}/>", WRITE).feed(FILES).written()
    assert set(written) == {name + suffix for name in FILES}
    for name, content in FILES.items():
        assert written[name + suffix].startswith(b"-----BEGIN PGP MESSAGE") == (suffix == ".asc")
        got, said = opened(gpg, written[name + suffix], "--passphrase", passphrase)
        assert got == content and all(word in said for word in report), said


def test_each_recipient_can_decrypt(site, gpg):
    site.write("etc/two.pub", gpg.files["site.pub"] + gpg.files["partner.pub"])
    message = site.steps('<Encrypt To="etc/two.pub; etc/rsa.pub"/>', WRITE).feed({"a": BYTES}).written()["a.gpg"]
    for key in ("site", "subkeys", "rsa"):
        site.steps(f'<Decrypt Key="etc/{key}.key" {RSA}/>', WRITE).feed({f"{key}.gpg": message})
        assert site.written()[key] == BYTES


@pytest.mark.parametrize("key, armour, suffix", [("site", "FALSE", ".gpg"), ("rsa", "TRUE", ".asc"),
                                                 ("subkeys", "FALSE", ".gpg")])
def test_gpg_accepts_an_attached_signature(site, gpg, key, armour, suffix):
    written = site.steps(f'<Sign Key="etc/{key}.key" {RSA} Armor="{armour}"/>', WRITE).feed(FILES).written()
    for name, content in FILES.items():
        got, said = opened(gpg, written[name + suffix])
        assert got == content and "GOODSIG" in said


@pytest.mark.parametrize("armour, suffix", [("FALSE", ".sig"), ("TRUE", ".asc")])
def test_gpg_accepts_a_detached_signature_beside_its_file(site, gpg, armour, suffix):
    site.steps(WRITE, f'<Sign Key="etc/site.key" Form="detached" Armor="{armour}"/>', WRITE).feed(FILES)
    for name in FILES:
        assert b"GOODSIG" in gpg("--status-fd", 1, "--verify", site.outbox / (name + suffix), site.outbox / name)


@pytest.mark.parametrize("text", [b"sku;price\n- dash\nFrom here\n\n", b"a\r\nb\r\n", b"x" * 15000 + b"\n"], ids=len)
def test_gpg_and_verify_accept_a_clear_signed_text(site, gpg, text):
    site.steps('<Sign Key="etc/site.key" Form="clear"/>', WRITE, '<Verify SignedBy="etc/site.pub"/>', WRITE)
    written = site.feed({"a": text}).written()
    got, said = opened(gpg, written["a.asc"])
    assert got == written["a"] == text and "GOODSIG" in said


def test_what_gpg_could_not_check_is_not_clear_signed(site):
    site.steps('<Sign Key="etc/site.key" Form="clear"/>', WRITE)
    site.refuses({"binary": (BYTES, "only a text"), "long": (b"x" * 19001, "only a text")})


@pytest.mark.parametrize("step, complaint", [
    ('<Encrypt To="etc/expired.pub"/>', "expired on 2020-12-31"),
    ('<Encrypt To="etc/partner.pub;etc/revoked.pub"/>', "has been revoked"),
    ('<Encrypt To="etc/sluice.xml"/>', "is no file of OpenPGP keys"),
    ("<Encrypt/>", "give either To or SharedPassphrase"),
    ('<Sign Key="etc/expired.key"/>', "expired on"),
    ('<Sign Key="etc/site.pub"/>', "holds no private key"),
    ('<Sign Key="etc/rsa.key"/>', "a Passphrase is needed"),
    ('<Decrypt Key="etc/rsa.key" Passphrase="CANARY"/>', "the Passphrase does not unlock the key rsa@test"),
    ('<Decrypt Key="datatrans/site.key"/>', "inside the Roots"),
    ('<Decrypt Key="etc/site.key" Optional="TRUE" SignedBy="etc/partner.pub"/>', "would pass without the signature"),
])
def test_check_names_a_key_that_cannot_work(site, step, complaint):
    said = site.steps(step).refuse("check")
    assert complaint in said and "CANARY" not in said


@pytest.mark.parametrize("step, key", [('<Encrypt To="etc/late"/>', "site.pub"), ('<Sign Key="etc/late"/>', "site.key"),
                                       ('<Decrypt Key="etc/late"/>', "site.key"),
                                       ('<Verify SignedBy="etc/late"/>', "site.pub")])
def test_input_waits_for_a_key_file_that_is_missing(site, gpg, step, key):
    checked = site.steps(step, WRITE).attempt("check")
    assert checked.returncode == 0 and "there is no key file" in checked.said
    sealing = ("-r", "site@test", "--encrypt") if "Decrypt" in step else ("-u", "site@test", "--sign")
    site.drop("a", gpg(*sealing, stdin=b"text"))
    assert "there is no key file" in site.refuse("run", "--until-idle")
    assert (site.reasons(), site.written()) == ({}, {})
    site.write("etc/late", gpg.files[key])
    assert len(site.feed({}).written()) == 1
