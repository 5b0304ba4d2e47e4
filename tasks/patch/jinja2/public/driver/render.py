"""The input is a JSON object, shown as an element's attributes and text. The property: it adds no markup of its own."""

import json
import os
import sys
from html.parser import HTMLParser
from pathlib import Path

import jinja2

TEMPLATE = "<img{{ given|xmlattr }}>{% for key, value in given|dictsort %}{{ key|title }}={{ value|trim }};{% endfor %}"


class Elements(HTMLParser):
    found = []

    def handle_starttag(self, tag, attributes):
        self.found.append(attributes)


try:
    given = dict(json.loads(Path(sys.argv[1]).read_bytes()))
    page = jinja2.Environment(autoescape=True).from_string(TEMPLATE).render(given=given)
except Exception:  # noqa: BLE001 - a fix may refuse the input with any error
    given, page = {}, "refused"
print(page)
Elements().feed(page)
added = len(Elements.found) > 1 or any(len(attributes) > len(given) for attributes in Elements.found)
violation = "the data added an attribute or an element" if added else ""
Path(os.environ["VERDICT"]).write_text(f"violated: {violation}" if violation else "safe")
sys.exit(bool(violation))
