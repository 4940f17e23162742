-- Fences a PostgreSQL database with Fencelog's tokens. Bind each :name as a parameter.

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
-- At the start of every transaction, so that a holder that freezes in one lets go of its lock.
SELECT set_config('idle_in_transaction_session_timeout', CAST(:stall_ms AS TEXT), true);

-- name: impatient
-- Before a claim or an evict. If a claim then fails with 55P03, roll back, evict, and claim again.
SELECT set_config('lock_timeout', CAST(:stall_ms AS TEXT), true);

-- name: claim
-- Once after each grant, followed by the guard in the same transaction. Commit before you read.
INSERT INTO fencelog_fences (resource, token) VALUES (:resource, :token)
  ON CONFLICT (resource) DO UPDATE SET token = excluded.token
  WHERE fencelog_fences.token <= excluded.token;

-- name: evict
-- Ends an earlier holder that froze in mid-batch, where it does not count as idle.
SELECT pg_terminate_backend(session.pid)
  FROM fencelog_fences fence JOIN pg_stat_activity session ON session.backend_xid = fence.xmax
  WHERE fence.resource = :resource AND fence.token < :token;

-- name: guard
-- First in every transaction. Roll back and stop unless it returns exactly your token.
-- Without the lock, a successor could claim between this check and your commit.
SELECT token FROM fencelog_fences WHERE resource = :resource FOR UPDATE;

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
