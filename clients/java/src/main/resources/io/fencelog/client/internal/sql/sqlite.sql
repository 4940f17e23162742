-- Fences a SQLite database with Fencelog's tokens. Bind each :name as a parameter.

-- name: tables
-- Once for each database. Never delete a fence's row: it is the memory of the highest token.
CREATE TABLE IF NOT EXISTS fencelog_fences (
  resource TEXT PRIMARY KEY,
  token BIGINT NOT NULL);
CREATE TABLE IF NOT EXISTS fencelog_operations (
  resource TEXT,
  operation TEXT,
  token BIGINT NOT NULL,
  PRIMARY KEY (resource, operation));

-- name: begin
-- Starts every transaction. It takes the one write lock before the token is read.
BEGIN IMMEDIATE;

-- name: claim
-- Once after each grant, followed by the guard in the same transaction. Commit before you read.
INSERT INTO fencelog_fences (resource, token) VALUES (:resource, :token)
  ON CONFLICT (resource) DO UPDATE SET token = excluded.token
  WHERE fencelog_fences.token <= excluded.token;

-- name: guard
-- First in every transaction. Roll back and stop unless it returns exactly your token.
SELECT token FROM fencelog_fences WHERE resource = :resource;

-- name: seen
-- Optional, after the guard: if this returns a row, the operation has been done.
SELECT token FROM fencelog_operations WHERE resource = :resource AND operation = :operation;

-- name: record
-- Otherwise, in the operation's own transaction:
INSERT INTO fencelog_operations (resource, operation, token) VALUES (:resource, :operation, :token);

-- name: row-claim
-- For a single row, the token can be a column (BIGINT NOT NULL DEFAULT 0) in place of all the
-- above. Claim the row before you read it.
UPDATE your_table SET fence_token = :token WHERE id = :id AND fence_token <= :token;

-- name: row-write
-- The check and the write in one statement. If it updates no row, stop.
UPDATE your_table SET value = :value, fence_token = :token WHERE id = :id AND fence_token <= :token;
