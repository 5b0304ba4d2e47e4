import tempfile
import unittest
from pathlib import Path

import parcel


class Folders(unittest.TestCase):
    def test_folders_are_made(self):
        with tempfile.TemporaryDirectory() as folder:
            parcel.unpack("file a/b/c deep", folder)
            self.assertEqual(Path(folder, "a/b/c").read_text(), "deep")
