"""What gpg writes, Decrypt and Verify open."""
import gzip
import random

import pytest
from archive_samples import flipped, zip_of
from folder_site import PUT, WRITE
from harness import wait_for

TEXT = b"sku;price\n-----END PGP MESSAGE-----\nK\xe4se;1,10\n"
BYTES = random.Random(3).randbytes(400_000)
TO_SITE = ("-r", "site@test", "--encrypt")
BY_PARTNER = ("-u", "partner@test", "--sign")
BZIP2 = ("--compress-algo", "bzip2")
DECRYPT = '<Decrypt Key="etc/site.key"/>'


def test_each_form_of_message_is_decrypted(site, gpg):
    site.write("etc/both.key", gpg.files["site.key"] + gpg.private_key("--armor", "rsa@test", passphrase="sésame 1"))
    forms = {"plain": TO_SITE, "armour": ("--armor", *TO_SITE), "rsa": ("-r", "rsa@test", "--encrypt"),
             "several": ("-r", "stranger@test", "-r", "partner@test", *TO_SITE), "stored": ("-z", 0, *TO_SITE),
             "bzip2": (*BZIP2, *TO_SITE), "old": ("--cipher-algo", "3des", *TO_SITE),
             "stranger": ("-u", "stranger@test", "--sign", *TO_SITE),
             "shared": ("--passphrase", "between us", "--s2k-count", 65536, "--symmetric")}
    files = {f"{name}.gpg": gpg(*words, stdin=BYTES) for name, words in forms.items()}
    files["windows.ASC"] = b"\xef\xbb\xbf\r\n" + files["armour.gpg"].replace(b"\n", b"\r\n") + b"\r\n"
    files["empty.pgp"] = gpg(*TO_SITE)
    site.steps('<Decrypt Key="etc/both.key" Passphrase="${env:PASS}" SharedPassphrase="between us"/>', WRITE)
    assert site.feed(files).reasons() == {}
    assert site.written() == {**dict.fromkeys([*forms, "windows"], BYTES), "empty": b""}


def test_one_flow_takes_a_file_that_is_plain_zipped_encrypted_or_both(site, gpg):
    site.steps('<Decrypt Key="etc/site.key" Optional="TRUE"/>', '<Unpack Optional="TRUE" Format="text" '
               'Encoding="windows-1252"/>', f"<ForEach>{PUT}</ForEach>")
    line = "Ä€\n".encode("cp1252")
    site.feed({"a": line, "b.zip": zip_of(("b", line)), "c.gpg": gpg(*TO_SITE, stdin=line),
               "d": gpg("--armor", *TO_SITE, stdin=gzip.compress(line)), "e.gpg": b""})
    assert [(one["headers"]["SourceName"], one["body"].decode()) for one in site.messages()] == [
        (name, "Ä€") for name in "abcd"]
    assert list(site.reasons()) == ["e.gpg"]


def test_a_message_whose_integrity_is_not_known_gives_nothing(site, gpg):
    whole, armour = gpg("-z", 0, *TO_SITE, stdin=BYTES), gpg("--armor", *TO_SITE, stdin=TEXT)
    site.steps(DECRYPT, WRITE).refuses({
        "no-mdc": (gpg("--rfc2440", "--cipher-algo", "3des", *TO_SITE, stdin=TEXT), "no integrity protection"),
        "middle": (flipped(whole, 200_000), "fails its integrity check"),
        "end": (flipped(whole, -1), "fails its integrity check"),
        "cut": (whole[:-22], "cut short"),
        "cut-armour": (armour[:-40], "cut short"),
        "joined": (whole + whole, "other data after its end"),
        "joined-armour": (armour + armour, "other data after its end"),
        "preface": (b"Pay this too\n" + armour, "other text before it"),
        "for-another": (gpg("-r", "stranger@test", "--encrypt", stdin=TEXT), "Key does not open it"),
        "shared": (gpg("--passphrase", "x", "--s2k-count", 65536, "-c", stdin=TEXT), "SharedPassphrase does not"),
        "hidden": (gpg("--throw-keyids", *TO_SITE, stdin=TEXT), "one that is hidden"),
        "stored": (gpg("--store", stdin=TEXT), "is not encrypted"),
        "only-signed": (gpg(*BY_PARTNER, stdin=TEXT), "is not encrypted"),
        "text": (TEXT, "no OpenPGP message"),
        "empty": (b"", "is empty")})


@pytest.mark.parametrize("step, words", [(DECRYPT, TO_SITE), ('<Verify SignedBy="etc/partner.pub"/>', BY_PARTNER)])
def test_no_cut_and_no_changed_bit_gives_another_content(site, gpg, step, words):
    whole = gpg("-z", 0, *words, stdin=TEXT)
    cut = {f"cut{size}": whole[:size] for size in range(0, len(whole), 3)}
    changed = {f"bit{place}": flipped(whole, place) for place in range(len(whole))}
    parked = site.steps(step, WRITE).feed(cut | changed).reasons()
    assert set(cut) <= set(parked) and site.written() == dict.fromkeys(set(changed) - set(parked), TEXT)


def test_a_compression_bomb_is_refused(site, gpg):
    bomb = bytes(5 << 20)
    site.steps('<Decrypt Key="etc/site.key" MaxSize="1000000"/>', WRITE)
    site.refuses({"a": (gpg(*BZIP2, *TO_SITE, stdin=bomb), "larger than MaxSize")})
    site.steps('<Verify SignedBy="etc/partner.pub" MaxSize="1000000"/>', WRITE)
    site.refuses({"b": (gpg(*BY_PARTNER, stdin=bomb), "larger than MaxSize")})


def test_decrypt_insists_on_the_signature_that_is_asked_for(site, gpg):
    site.steps('<Decrypt Key="etc/site.key" SignedBy="etc/partner.pub; etc/expired.pub"/>', PUT).refuses({
        "unsigned": (gpg(*TO_SITE, stdin=TEXT), "has no signature"),
        "stranger": (gpg("-u", "stranger@test", "--sign", *TO_SITE, stdin=TEXT), "not in SignedBy"),
        "ourselves": (gpg("-u", "site@test", "--sign", *TO_SITE, stdin=TEXT), "not in SignedBy")})
    site.feed({"a": gpg(*BY_PARTNER, *TO_SITE, stdin=TEXT),
               "b": gpg("-u", "stranger@test", *BY_PARTNER, *TO_SITE, stdin=TEXT)})
    assert [(one["headers"]["Signer"], one["body"]) for one in site.messages()] == [
        (gpg.fingerprint("partner@test"), TEXT)] * 2


def test_a_header_cannot_claim_a_signer(site, gpg):
    site.steps('<Map>header.Signer = "forged"</Map>', DECRYPT, PUT).feed({"a": gpg(*BY_PARTNER, *TO_SITE, stdin=TEXT)})
    assert "Signer" not in site.messages()[0]["headers"]


def test_signed_and_clear_signed_messages_give_their_content(site, gpg):
    by_rsa = ("--passphrase", "sésame 1", "-u", "rsa@test")
    site.steps('<Verify SignedBy="etc/partner.pub;etc/rsa.pub"/>', WRITE).feed({
        "a.gpg": gpg(*BY_PARTNER, stdin=BYTES), "b.asc": gpg("--armor", *by_rsa, "--sign", stdin=BYTES),
        "c.asc": gpg("-u", "partner@test", "--clear-sign", stdin=TEXT),
        "d.gpg": gpg("-z", 0, "-u", "stranger@test", *BY_PARTNER, stdin=BYTES),
        "g.gpg": gpg(*BZIP2, *BY_PARTNER, stdin=BYTES),
        "e.asc": gpg(*by_rsa, "--clear-sign", stdin=b"a\r\n\r\nb\r\n"),
        "f.asc": gpg("-u", "partner@test", "--clear-sign", stdin=b"x" * 15000 + b"\n-y\n")})
    assert site.reasons() == {}
    assert site.written() == {"a": BYTES, "b": BYTES, "c": TEXT, "d": BYTES, "e": b"a\r\n\r\nb\r\n",
                              "f": b"x" * 15000 + b"\n-y\n", "g": BYTES}


def test_a_signature_that_proves_nothing_is_refused(site, gpg):
    signed, clear = gpg(*BY_PARTNER, stdin=TEXT), gpg("-u", "partner@test", "--clear-sign", stdin=TEXT)
    in_2020 = ("--faked-system-time", "20200601T000000!")
    by_rsa = ("--passphrase", "sésame 1", "-u", "rsa@test", "--sign")
    site.steps('<Verify SignedBy="etc/partner.pub;etc/expired.pub;etc/revoked.pub;etc/rsa.pub"/>', WRITE).refuses({
        "changed": (gpg("-z", 0, *BY_PARTNER, stdin=TEXT).replace(b"1,10", b"9,10"), "not what was signed"),
        "changed-clear": (clear.replace(b"1,10", b"9,10"), "not what was signed"),
        "added-below": (clear + b"Milk;0,01\n", "other data after its end"),
        "added-above": (b"Milk;0,01\n" + clear, "other text before it"),
        "joined": (signed + signed, "other data after its end"),
        "joined-bzip2": (gpg(*BZIP2, *BY_PARTNER, stdin=TEXT) + signed, "other data after its end"),
        "cut-bzip2": (gpg(*BZIP2, *BY_PARTNER, stdin=TEXT)[:-3], "cut short"),
        "cut": (signed[:-3], "cut short"),
        "unsigned": (gpg("--store", stdin=TEXT), "has no signature"),
        "stranger": (gpg("-u", "stranger@test", "--sign", stdin=TEXT), "not in SignedBy"),
        "expired": (gpg(*in_2020, "-u", "expired@test", "--sign", stdin=TEXT), "expired on 2020-12-31"),
        "revoked": (gpg.signed_before_revocation, "has been revoked"),
        "weak": (gpg("--digest-algo", "sha1", *by_rsa, stdin=TEXT), "can be forged"),
        "encrypted": (gpg(*BY_PARTNER, *TO_SITE, stdin=TEXT), "is encrypted")})


def test_a_detached_signature_is_checked_against_the_body(site, gpg):
    def signature(*words):
        return gpg("-u", "partner@test", "--detach-sign", *words, stdin=BYTES)

    for name, content in {"a": signature(), "b": signature("--armor"), "changed": signature(), "junk": b"junk",
                          "attached": gpg(*BY_PARTNER, stdin=TEXT), "empty": b""}.items():
        site.write(f"datatrans/signatures/{name}.sig", content)
    site.steps('<Verify SignedBy="etc/partner.pub" SignatureFile="datatrans/signatures/{{header.SourceName}}.sig"/>',
               WRITE)
    site.refuses({"changed": (BYTES + b"x", "not what was signed"), "junk": (BYTES, "is damaged, or is none"),
                  "attached": (BYTES, "signature"), "empty": (BYTES, "signature"),
                  "missing": (BYTES, "there is no signature")})
    assert site.feed({"a": BYTES, "b": BYTES}).written() == {"a": BYTES, "b": BYTES}


def test_a_detached_signature_can_come_in_a_header(site, gpg):
    signature = gpg("-u", "partner@test", "--detach-sign", "--armor", stdin=TEXT).decode()
    site.steps(f"<Map>header.Proof = [[{signature}]]</Map>",
               '<Verify SignedBy="etc/partner.pub" Signature="{{header.Proof}}"/>', WRITE)
    assert site.feed({"a": TEXT, "b": b"other"}).written() == {"a": TEXT}


def test_armour_that_has_been_through_a_mail_program_is_read(site, gpg):
    def mailed(text):
        return text.replace(b"\n", b" \t\r\n") + b"\r\n \r\n" * 3

    site.write("etc/site.key", mailed(gpg.files["site.key"]))
    site.write("etc/partner.pub", mailed(b"Our keys:\n" + gpg.files["expired.pub"] + b"and\n" + gpg.files["partner.pub"]
                                         + "Grüße\n".encode()))
    site.steps('<Decrypt Key="etc/site.key" SignedBy="etc/partner.pub"/>', WRITE)
    site.feed({"a": mailed(gpg("--armor", *BY_PARTNER, *TO_SITE, stdin=BYTES))})
    site.steps('<Verify SignedBy="etc/partner.pub"/>', WRITE)
    site.feed({"b": mailed(gpg("-u", "partner@test", "--clear-sign", stdin=b"a b\nc\n"))})
    assert site.written() == {"a": BYTES, "b": b"a b\r\nc\r\n"}


def test_a_key_file_that_is_replaced_counts_at_once(site, gpg):
    signed = gpg(*BY_PARTNER, stdin=TEXT)
    with site.steps('<Verify SignedBy="etc/partner.pub"/>', WRITE).running():
        site.drop("a", signed)
        wait_for(site.delivered)
        site.write("etc/partner.pub", gpg.files["site.pub"])
        site.drop("b", signed)
        assert "not in SignedBy" in wait_for(site.reasons)["b"]
