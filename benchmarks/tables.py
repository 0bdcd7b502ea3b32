"""Markdown tables, printed a row at a time."""


def row(*cells):
    print("|", " | ".join(cells), "|", flush=True)


def heading(*names):
    print()
    row(*names)
    row(*["---"] * len(names))
