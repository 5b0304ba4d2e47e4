import tempfile
import unittest
from pathlib import Path

import parcel


class Unpacking(unittest.TestCase):
    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))

    def test_a_file_is_written(self):
        self.assertEqual(parcel.unpack("file a.txt some words\n", self.folder), 1)
        self.assertEqual((self.folder / "a.txt").read_text(), "some words")

    def test_a_file_is_moved(self):
        parcel.unpack("file a one\nmove a b", self.folder)
        self.assertEqual([path.name for path in self.folder.iterdir()], ["b"])

    def test_an_absolute_name_is_refused(self):
        with self.assertRaises(parcel.BadParcel):
            parcel.unpack("file /a one", self.folder)

    def test_an_unknown_instruction_is_refused(self):
        with self.assertRaises(parcel.BadParcel):
            parcel.unpack("run a", self.folder)
