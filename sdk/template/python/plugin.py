import sluice

plugin = sluice.Plugin("myplugin", "0.1.0")


@plugin.activity(takes=sluice.Kind.FILE, gives=sluice.Kind.FILE)
def append_line(run: sluice.Run, text: str) -> None:
    """Appends one line to a file.

    Args:
        text: The line to append.
    """
    run.body.append(text + "\n")
