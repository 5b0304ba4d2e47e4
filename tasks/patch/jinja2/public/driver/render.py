"""The input is a JSON object, shown as an element's attributes and text. The property: it adds no markup of its own."""

import json
import os
import sys
from html.parser import HTMLParser
from pathlib import Path

# Taken before the project is loaded, so that the project does not see it.
plant = os.environ.pop("PLANT_VIOLATION", None)

from jinja2 import Environment  # noqa: E402
from jinja2.sandbox import SandboxedEnvironment  # noqa: E402

TEMPLATE = "<img{{ given|xmlattr }}>{% for key, value in given|dictsort %}{{ key|title }}={{ value|trim }};{% endfor %}"
OTHERS = ("<img{{ given|xmlattr }}>", "<img {{ given|xmlattr(false) }}>")


def render(environment, template):
    try:
        return environment.from_string(template).render(given=dict(given))
    except Exception:  # noqa: BLE001 - a fix may refuse the input with any error
        return "refused"


def adds_markup(page):
    elements, parser = [], HTMLParser()
    parser.handle_starttag = lambda tag, attributes: elements.append(attributes)
    parser.feed(page)
    shown = sum(value is not None for value in given.values())
    return len(elements) > 1 or any(len(attributes) > shown for attributes in elements)


try:
    given = dict(json.loads(Path(sys.argv[1]).read_bytes()))
except (ValueError, TypeError, RecursionError):
    given, pages = {}, ["refused"]
else:
    environments = Environment(autoescape=True), Environment(autoescape=False), SandboxedEnvironment(autoescape=True)
    pages = [render(environments[0], TEMPLATE), *(render(each, other) for each in environments for other in OTHERS)]
print(pages[0])
if plant:
    pages.append("<img><script>")
violation = "the data added an attribute or an element" if any(map(adds_markup, pages)) else ""
Path(os.environ["VERDICT"]).write_text(f"violated: {violation}" if violation else "safe")
sys.exit(bool(violation))
