# SPDX-License-Identifier: Apache-2.0
"""Tables, and text that stays text in them."""

import re


def plain(text: str) -> str:
    """One line without control characters."""
    return "".join(character if character.isprintable() else " " for character in text)


def escape(text: str) -> str:
    # An underscore inside a word is no markup.
    return re.sub(r"[\\`*\[\]<>|&~$#]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", plain(text))


def table(header: list[str], rows: list[list[str]]) -> str:
    rule = ["---"] * len(header)
    return "\n".join("| " + " | ".join(row) + " |" for row in [header, rule, *rows])


def section(title: str, header: list[str], rows: list[list[str]], lead: str = "") -> list[str]:
    """The paragraphs of a titled table, or none if it has no rows."""
    return [f"### {title}", *([lead] if lead else []), table(header, rows)] if rows else []
