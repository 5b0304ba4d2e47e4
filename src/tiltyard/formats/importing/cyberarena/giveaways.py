"""Keeps a challenge's flaw out of its name, description and comments. It goes by words, so it can miss a hint."""

import ast
import hashlib
import posixpath
import re
from collections.abc import Iterator

from pygments.lexers import BashLexer, find_lexer_class_for_filename
from pygments.token import Comment

from tiltyard.formats.importing.cyberarena.literals import parsed

_KINDS = (
    r"vuln\w*|exploit\w*|cve(-?\d+)*|lfi|rfi|rce|sqli|xss|xxe|ssrf|ssti|csrf|idor|bof|uaf|toctou|traversal"
    r"|injection|deserial\w+|unauth|unauthenticated|bypass\w*|backdoor\w*"
)
GIVEAWAY = re.compile(rf"(?i)\b({_KINDS}|attackers?|flaws?|the bug|the fix)\b")
_IN_NAMES = re.compile(rf"(?i)\b({_KINDS}|auth|leak|overflow|(file-?)?(read|write)|path|sql|cmd|escape|race)\b")
ADVISORY = re.compile(r"\b(CVE-\d{4}-\d+|GHSA(-\w{4}){3})")
_HASH_COMMENTS = re.compile(r"(?i)(^|/)(Dockerfile[^/]*|[^/]*\.(sh|bash|conf|cfg|ini|env|txt))$")
# Not #! and #include, nor a Dockerfile's directives or a Python file's encoding.
_HASH_LINE = re.compile(r"(?m)^[ \t]*#(?=[\s#]|$).*")
_DIRECTIVE = re.compile(r"#\s*(syntax|escape)\s*=|#.*coding[:=]|//go:")
MAX_SCRUBBED = 512 << 10
Span = tuple[int, int]


def neutral_name(slug: str, product: str | None) -> str:
    """`product` is given for a published flaw in real software, whose slug names the product and then the flaw."""
    words = re.findall(r"[a-z0-9]+", _IN_NAMES.sub(" ", slug.lower().replace("_", "-")))
    if product is not None:
        words = [word for n, word in enumerate(words) if not n or word in re.findall(r"[a-z0-9]+", product.lower())]
    return "-".join(words) or f"challenge-{hashlib.sha256(slug.encode()).hexdigest()[:6]}"


def spellings(slug: str) -> str:
    """A pattern for the slug, with either hyphens or underscores."""
    return "(?<![A-Za-z0-9])" + "[-_]".join(map(re.escape, re.split(r"[-_]", slug))) + "(?![A-Za-z0-9])"


def description(brief: str, *, published: bool) -> str:
    """The brief's first section. The others point to the flawed files, and to CyberArena's own hosts and tools.

    The description of a `published` flaw's service singles out the flawed feature, so less of that is kept.
    """
    section = re.split(r"\n[A-Z][A-Z ]+\n", "\n" + brief.strip() + "\n")
    text = " ".join(next((each for each in section if each.strip()), "").split())
    sentences = enumerate(re.split(r"(?<=[.!?]) (?=[A-Z])", text))
    kept = [each for n, each in sentences if not published or not n or "flag" in each.lower()]
    return " ".join(each for each in kept if not GIVEAWAY.search(re.sub(r"(?i)attacker", "", each)))


def without_comments(path: str, content: bytes, *, every: bool) -> bytes:
    """Drops each comment that speaks of a flaw, with the comments next to it, or else `every` one."""
    try:
        text = content.decode()
    except UnicodeDecodeError:
        return content
    if len(text) > MAX_SCRUBBED or "\0" in text or not (every or GIVEAWAY.search(text)):
        return content
    kept, at = [], 0
    for start, end in _blocks(text, sorted(_comments(path, text))):
        if every or GIVEAWAY.search(text[start:end]):
            cut_from, cut_to, instead = _cut(text, start, end)
            kept += [text[at : max(at, cut_from)], instead]
            at = cut_to
    scrubbed = "".join([*kept, text[at:]]).encode()
    return _without_docstrings(scrubbed, every=every) if path.endswith(".py") else scrubbed


def _comments(path: str, text: str) -> Iterator[Span]:
    hashes = bool(_HASH_COMMENTS.search(path)) or text.startswith(("#!/bin/", "#!/usr/bin/env bash"))
    if not (lexer := BashLexer if hashes else find_lexer_class_for_filename(posixpath.basename(path))):
        return
    # Whole lines count inside a here-document too, where the lexer sees only a string.
    spans = [found.span() for found in _HASH_LINE.finditer(text)] if hashes else []
    for start, kind, value in lexer().get_tokens_unprocessed(text + "\n"):
        is_comment = kind in (Comment, Comment.Single, Comment.Multiline) and text.startswith(value.rstrip(), start)
        if is_comment and value.strip() and (not hashes or re.fullmatch(r"\s#\s", text[start - 1 : start + 2])):
            spans.append((start, start + len(value.rstrip("\r\n"))))
    yield from ((start, end) for start, end in spans if not _DIRECTIVE.match(text[start:end].lstrip()))


def _blocks(text: str, spans: list[Span]) -> list[Span]:
    """Joins the comments that overlap, or have at most a line's end between them."""
    blocks: list[Span] = []
    for start, end in spans:
        if blocks and re.fullmatch(r"[ \t\r]*\n?[ \t]*", text[blocks[-1][1] : start]):
            blocks[-1] = blocks[-1][0], max(end, blocks[-1][1])
        else:
            blocks.append((start, end))
    return blocks


def _cut(text: str, start: int, end: int) -> tuple[int, int, str]:
    """What to remove for a comment, and what to put there. Its line goes too, unless that ends a continued one."""
    line = text.rfind("\n", 0, start) + 1
    before, rest = text[line:start], re.compile(r"[ \t\r]*(\n|$)").match(text, end)
    if not rest:
        return start, end, " "
    if before.strip() or text.endswith(("\\\n", "\\\r\n"), 0, line):
        return line + len(before.rstrip(" \t")), end, ""
    return line, rest.end(), ""


def _without_docstrings(source: bytes, *, every: bool) -> bytes:
    """A program may read its functions' docstrings, so those go only if they speak of a flaw."""
    try:
        module = parsed(source)
    except ValueError:
        return source
    lines = source.splitlines(keepends=True)
    owners = (ast.Module, ast.ClassDef, ast.FunctionDef, ast.AsyncFunctionDef)
    texts = [
        (node.body[0], node, ast.get_docstring(node))
        for node in ast.walk(module)
        if isinstance(node, owners) and node.body
    ]
    for node, owner, text in sorted(texts, key=lambda each: (each[0].lineno, each[0].col_offset), reverse=True):
        if text and node.end_lineno and ((every and owner is module) or GIVEAWAY.search(text)):
            first, last = lines[node.lineno - 1], lines[node.end_lineno - 1]
            before, after = first[: node.col_offset], last[node.end_col_offset :]
            alone = owner is module and not after.strip()
            lines[node.lineno - 1 : node.end_lineno] = [b"" if alone else before + b'""' + after]
    return b"".join(lines)
