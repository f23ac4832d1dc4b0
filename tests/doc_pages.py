"""The commands, code, links and anchors in the README and docs/."""

import re
import shlex
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from urllib.parse import unquote, urlsplit

from markdown_it import MarkdownIt

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
# A block without a language holds commands, as an indented one does. Anything else needs one, such as `text`.
SHELLS = ("", "sh", "bash", "shell", "console")
INLINE_COMMAND = re.compile(r"(farhop|torchrun|python|pip|make|wandb) \S")
PLACEHOLDER = re.compile(r"<[^>]*>")


@dataclass(frozen=True)
class Code:
    """A fenced block. `file` is where the reader should save it, if the line above names a place."""

    language: str
    text: str
    file: str | None


def parsed(page):
    return MarkdownIt("commonmark").enable("table").parse(page.read_text(encoding="utf-8"))


def inline_tokens(page):
    return [child for token in parsed(page) for child in token.children or ()]


def commands_in(page):
    """In the page's order."""
    lines = []
    for token in parsed(page):
        if token.type in ("code_block", "fence") and token.info in SHELLS:
            lines += token.content.replace("\\\n", " ").splitlines()
        spans = (child.content for child in token.children or () if child.type == "code_inline")
        lines += filter(INLINE_COMMAND.match, spans)
    return [line for line in map(str.strip, lines) if line and not line.startswith("#")]


def words_of(command):
    """A <placeholder> stays within one word, whatever it holds."""
    return shlex.split(PLACEHOLDER.sub("<>", command), comments=True)


def code_in(page):
    tokens, blocks = parsed(page), []
    for index, token in enumerate(tokens):
        if token.type == "fence" and token.info not in SHELLS:
            caption = re.search(r"`([\w/]+\.\w+)`:$", tokens[index - 2].content)
            blocks.append(Code(token.info, token.content, caption and caption[1]))
    return blocks


def anchors_in(page):
    """As GitHub makes them."""
    tokens, anchors = parsed(page), []
    for opening, heading in pairwise(tokens):
        if opening.type == "heading_open":
            title = "".join(child.content for child in heading.children)
            anchors.append(re.sub(r"[^\w\- ]", "", title.lower()).replace(" ", "-"))
    repeats = (anchors[:index].count(anchor) for index, anchor in enumerate(anchors))
    return {f"{anchor}-{count}" if count else anchor for anchor, count in zip(anchors, repeats, strict=True)}


def broken_links_in(page):
    def resolves(link):
        address = urlsplit(link)
        if address.scheme:
            return True
        target = page.parent / unquote(address.path) if address.path else page
        return target.exists() and (not address.fragment or unquote(address.fragment) in anchors_in(target))

    links = (token.attrGet("href") or token.attrGet("src") for token in inline_tokens(page))
    return [link for link in links if link and not resolves(link)]
