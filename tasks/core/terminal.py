"""Users' text, made safe to print."""


def printable(line: str) -> str:
    """Blank out control characters, with which a title could steer the terminal."""
    return "".join(each if each.isprintable() else " " for each in line)


def printable_lines(text: str) -> str:
    return "\n".join(map(printable, text.split("\n")))
