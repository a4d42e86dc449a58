"""Write mail as mail programs store it."""


def note(name, body="Hello"):
    return f"From: a@example.org\nSubject: {name}\nMessage-ID: <{name}@example.org>\n\n{body}\n".encode()


def write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content)
    return path


def write_maildir(folder, *messages):
    for part in "cur", "new", "tmp":
        (folder / part).mkdir(parents=True, exist_ok=True)
    for number, raw in enumerate(messages):
        write(folder / "cur" / f"{1700000000 + number}.M1P1.host:2,S", raw)
    return folder


def write_mbox(path, *messages):
    return write(
        path, b"".join(b"From a@example.org Tue Nov 14 22:13:20 2023\n" + raw + b"\n" for raw in messages)
    )
