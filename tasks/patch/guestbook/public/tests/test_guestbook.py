import unittest

from guestbook import Guestbook


class Searching(unittest.TestCase):
    def setUp(self):
        self.book = Guestbook()
        self.book.sign("walker", "fine view")
        self.book.sign("cyclist", "fine road")
        self.book.sign("walker", "fine, but cold", private=True)

    def test_every_word_must_match(self):
        self.assertEqual(self.book.search("fine road"), [("cyclist", "fine road")])

    def test_an_author_narrows_the_search(self):
        self.assertEqual(self.book.search("by:Walker"), [("walker", "fine view")])

    def test_the_newest_can_come_first(self):
        self.assertEqual([author for author, _ in self.book.search("sort:newest")], ["cyclist", "walker"])

    def test_the_owner_can_read_a_private_entry(self):
        self.assertIn(("walker", "fine, but cold"), self.book.owners_view())
