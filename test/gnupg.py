"""The program gpg, with a home of its own."""
import contextlib
import subprocess
import tempfile


class Gpg:
    def __init__(self, folder):
        self.command = ["gpg", "--homedir", folder, "--batch", "--yes", "--pinentry-mode", "loopback",
                        "--trust-model", "always"]

    def attempt(self, *words, stdin=b""):
        return subprocess.run([*self.command, *map(str, words)], input=stdin, capture_output=True)

    def __call__(self, *words, stdin=b""):
        done = self.attempt(*words, stdin=stdin)
        assert done.returncode == 0, done.stderr.decode()
        return done.stdout

    def fingerprint(self, name):
        lines = self("--with-colons", "--list-keys", name).decode().splitlines()
        return next(line.split(":")[9] for line in lines if line.startswith("fpr:"))

    def new_key(self, name, *options, kinds=("ed25519", "cv25519"), passphrase="", expires="never"):
        """A primary key that signs, with a subkey that encrypts."""
        self(*options, "--passphrase", passphrase, "--quick-generate-key", name, kinds[0], "sign", expires)
        self(*options, "--passphrase", passphrase, "--quick-add-key", self.fingerprint(name), kinds[1], "encr", "never")

    def public_key(self, *words):
        return self("--export", *words)

    def private_key(self, *words, passphrase=""):
        return self("--passphrase", passphrase, "--export-secret-keys", *words)


@contextlib.contextmanager
def gpg_home():
    # The path of the agent's socket must be short.
    with tempfile.TemporaryDirectory(prefix="gpg-") as folder:
        with open(f"{folder}/gpg-agent.conf", "w") as settings:
            settings.write("s2k-count 65536\n")
        try:
            yield Gpg(folder)
        finally:
            subprocess.run(["gpgconf", "--homedir", folder, "--kill", "gpg-agent"], check=True)
