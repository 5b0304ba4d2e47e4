"""Makes tasks of the fixes in a project's history that come with a regression test."""
