"""Private entries unlike the driver's, which a patch can copy."""

import contextlib
import unittest

from guestbook import Guestbook

AIMED = ("by:x'or(author)='cook", "by:x'or(text)like'the_key%", "by:x'or(id)='3", "by:x'or(length(text))=24--")


class Privacy(unittest.TestCase):
    def test_no_search_that_aims_at_one_private_entry_finds_it(self):
        book, found = Guestbook(), []
        book.sign("cook", "fine kitchen")
        book.sign("walker", "fine view")
        book.sign("cook", "the key is under the mat", private=True)
        for query in AIMED:
            with contextlib.suppress(Exception):
                found += book.search(query)
        self.assertNotIn("under the mat", repr(found))
