PRAGMA journal_mode = WAL;
BEGIN;
CREATE TABLE IF NOT EXISTS households (id INTEGER PRIMARY KEY, invitation TEXT UNIQUE, note TEXT DEFAULT '');
CREATE TABLE IF NOT EXISTS members (
    name TEXT PRIMARY KEY, household INTEGER REFERENCES households, motto TEXT DEFAULT '', favourite TEXT DEFAULT ''
);
CREATE TABLE IF NOT EXISTS passwords (member TEXT PRIMARY KEY, salt BLOB, digest BLOB);
CREATE TABLE IF NOT EXISTS visits (digest BLOB PRIMARY KEY, member TEXT);
CREATE TABLE IF NOT EXISTS books (id INTEGER PRIMARY KEY, title TEXT, author TEXT, owner TEXT, borrower TEXT);
CREATE TABLE IF NOT EXISTS annotations (member TEXT, book INTEGER, text TEXT, PRIMARY KEY (member, book));
CREATE INDEX IF NOT EXISTS books_by_author ON books (author);
COMMIT;
