"""The site's navigation, read from the lists in docs/index.md."""

import re

_ENTRY = re.compile(r"^- \[(.+?)\]\((\S+?)\.md\)", re.MULTILINE)


def toctrees(index: str) -> str:
    """Each second-level heading is a group, and each list item under it that starts with a link is a page."""
    groups = []
    for section in index.split("\n## ")[1:]:
        caption, _, body = section.partition("\n")
        if entries := "".join(f"{title} <{page}>\n" for title, page in _ENTRY.findall(body)):
            groups.append(f"\n```{{toctree}}\n:hidden:\n:caption: {caption}\n\n{entries}```\n")
    return "".join(groups)
