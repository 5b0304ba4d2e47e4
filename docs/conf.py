"""Sphinx's settings for `make docs`. Page names start at the repository's root, to take in the README."""

project = html_title = "Tiltyard"
extensions = ["myst_parser", "scripts.manual"]
root_doc = "docs/index"
include_patterns = ["README.md", "CONTRIBUTING.md", "docs/**.md"]
# These hold no pages, and are slow to search.
exclude_patterns = [".*", "build", "runs"]

myst_heading_anchors = 4
smartquotes = False
highlight_language = "none"
# Examples are often fragments, which a highlighter may fail to parse.
suppress_warnings = ["misc.highlighting_failure"]
# Sphinx cannot tell `type[...]` in a signature from the facts' field `type`.
suppress_warnings += ["ref.python"]

maximum_signature_line_length = 100
toc_object_entries_show_parents = "hide"

html_theme = "furo"
html_show_copyright = False
html_show_sourcelink = False
# A browser will not fetch the summaries when the site is opened from a disk.
html_show_search_summary = False
