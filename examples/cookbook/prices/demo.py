"""A supplier leaves two price lists on an OpenSSH server. The buyer hears of the bad rows from a real mail server."""
import contextlib
import csv
import logging
import sqlite3
from pathlib import Path

from archive_samples import zip_of
from gnupg import gpg_home
from kitchen import expect, scratch_copy, wait_for
from servers.file_servers import hand_over, openssh
from servers.mail_server import PASSWORD, USER, MailServer, make_certificate

HEADER = "Artikel;Name;Preis;Gültig ab\r\n"
MONDAY = HEADER + "007;Kräutertee;1.234,50;01.02.2026\r\n008;Käse;0,10;01.02.2026\r\n"
TUESDAY = HEADER + ("007;Kräutertee für 2 €;1,99;31.12.2026\r\n008;Käse;gratis;31.12.2026\r\n"
                    "009;Öl;3,00;30.02.2026\r\n;Salz;0,50;31.12.2026\r\n010;Reis;1;20;31.12.2026\r\n")


def params(**values: object) -> str:
    return "".join(f'<param name="{name}" value="{value}"/>' for name, value in values.items())


def upload(path: Path, content: bytes) -> None:
    path.parent.mkdir(exist_ok=True)
    hand_over(path.parent)
    partial = path.with_name(".partial")
    partial.write_bytes(content)
    partial.rename(path)


def prices(database: Path) -> list[tuple[str, ...]]:
    with contextlib.closing(sqlite3.connect(database)) as connection:
        return connection.execute("SELECT * FROM price ORDER BY sku").fetchall()


logging.getLogger("mail.log").setLevel(logging.ERROR)
with openssh() as supplier, gpg_home() as gpg, scratch_copy(__file__) as home:
    mail = MailServer(make_certificate(home.path / "etc/mail.pem"))
    reaches_it = {name: supplier.params[name] for name in ("SshKeyFile", "SshServerPort", "SshHostKey")}
    home.edit("etc/sluice.xml", params(SshKeyFile="etc/ssh-key"), params(**reaches_it, Ready="RENAMED"))
    home.edit("etc/sluice.xml", "</component>", params(SmtpServerPort=mail.port, SmtpCaFile=mail.certificate,
                                                       SmtpUser=USER, SmtpPassword=PASSWORD) + "</component>")
    gpg.new_key("shop@example.com")
    (home.path / "etc/shop-key.asc").write_bytes(gpg.private_key("--armor", "shop@example.com"))
    home.show("check")
    home.do("db", "run", home.path / "etc/schema.sql")
    folder = supplier.root / "prices"

    with mail.serving():
        upload(folder / "monday.zip", zip_of(("preise.csv", MONDAY.encode("cp1252"))))
        home.do("run", "--until-idle")
        expect(prices(home.path / "site.db"),
               [("007", "Kräutertee", "1234.50", "2026-02-01"), ("008", "Käse", "0.10", "2026-02-01")])
        expect(mail.letters, [])
        print("Monday's list was zipped. It is loaded, and nobody has got a mail.\n")

        upload(folder / "tuesday.csv.gpg", gpg("-r", "shop@example.com", "--encrypt", stdin=TUESDAY.encode("cp1252")))
        with home.running():
            wait_for("the mail", lambda: mail.letters)
            wait_for("the list to leave the server", lambda: not any(folder.iterdir()))

    expect(prices(home.path / "site.db"),
           [("007", "Kräutertee für 2 €", "1.99", "2026-12-31"), ("008", "Käse", "0.10", "2026-02-01")])
    [letter] = mail.letters
    report = next(letter.iter_attachments()).get_payload(decode=True).decode("utf-8-sig")
    expect(letter.recipients, ["buyer@example.com"])
    refused = list(csv.DictReader(report.splitlines()))
    expect([row["row"] for row in refused], ["line 3", "line 4", "line 5", "line 6"])
    expect([name for name in ("Käse", "Öl", "Salz", "Reis") if name not in report], [])
    print(f"Tuesday's was encrypted. The buyer has got:\n\n{letter['Subject']}\n{letter.get_body().get_content()}\n")
    print(report)
    home.show("db", "query", "SELECT * FROM price")
