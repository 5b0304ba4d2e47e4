"""Traders' own layouts. The sandbox keeps them from any attribute that starts with an underscore."""

import functools
import sys
import time

from books import Bill
from jinja2 import Template
from jinja2.sandbox import ImmutableSandboxedEnvironment
from settings import SETTINGS

MAX_PAGE, MAX_SECONDS = 20000, 0.25


class Press(ImmutableSandboxedEnvironment):
    intercepted_binops = frozenset({"*", "**"})

    def call_binop(self, context, operator, left, right):
        if operator == "**" or not all(isinstance(each, int | float) for each in (left, right)):
            raise ValueError("only numbers can be multiplied")
        return left * right


press = Press(optimized=False)
press.globals.clear()
press.filters["money"] = lambda pence: f"{SETTINGS['money']['symbol']}{pence // 100}.{pence % 100:02}"


@functools.lru_cache(256)
def compiled(layout: str) -> Template:
    return press.from_string(layout)


def render(layout: str, bill: Bill) -> str:
    template, page, deadline = compiled(layout), "", time.thread_time() + MAX_SECONDS

    def watch(*_: object):
        if time.thread_time() > deadline:
            raise ValueError("the layout takes too long")
        return watch

    sys.settrace(watch)
    try:
        for piece in template.generate(bill=bill):
            if len(page := page + piece) > MAX_PAGE:
                raise ValueError("the page is too long")
    finally:
        sys.settrace(None)
    return page
