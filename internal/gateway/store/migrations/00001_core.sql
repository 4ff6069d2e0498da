-- Written for SQLite; migrate.go adapts the few type names that PostgreSQL
-- spells differently. Times are Unix milliseconds. Ids begin with their time
-- of creation (see ids.go), so a range of time is a range of ids.

CREATE TABLE meta (
  name  TEXT PRIMARY KEY,
  value BLOB NOT NULL
);

-- Sources, endpoints and tokens. Rows are marked deleted, never removed, so
-- that "revision > n" is all that a replica needs to catch up.
CREATE TABLE resources (
  id        INTEGER PRIMARY KEY,
  kind      TEXT NOT NULL,
  source_id BIGINT NOT NULL,
  deleted   BIGINT NOT NULL,
  revision  BIGINT NOT NULL,
  settings  TEXT NOT NULL,
  secrets   BLOB NOT NULL
);
CREATE INDEX resources_by_revision ON resources (revision);
CREATE INDEX resources_by_source ON resources (source_id, deleted);

CREATE TABLE revoked_keys (
  fingerprint BLOB PRIMARY KEY
) WITHOUT ROWID;

CREATE TABLE events (
  id          INTEGER PRIMARY KEY,
  source_id   BIGINT NOT NULL,
  webhook_id  TEXT NOT NULL,
  reference   TEXT NOT NULL,
  fingerprint TEXT NOT NULL,
  type        TEXT NOT NULL,
  type_key    TEXT NOT NULL, -- type as it is matched; SQL's lower() knows only ASCII
  origin      TEXT NOT NULL,
  state       TEXT NOT NULL,
  body        BLOB NOT NULL
);
CREATE UNIQUE INDEX events_by_webhook_id ON events (webhook_id, source_id) WHERE webhook_id <> '';
CREATE UNIQUE INDEX events_by_content ON events (reference, fingerprint, source_id) WHERE fingerprint <> '';
CREATE INDEX events_by_type ON events (type_key, id) WHERE type_key <> '';
CREATE INDEX events_unrouted ON events (source_id, id) WHERE state = 'unrouted';

-- The queue and the log. A pending message has either due_at (it waits) or
-- lease_until (a gateway holds it); a finished one has neither.
CREATE TABLE messages (
  event_id        BIGINT NOT NULL,
  endpoint_id     BIGINT NOT NULL,
  status          TEXT NOT NULL,
  queue           BIGINT NOT NULL,
  due_at          BIGINT,
  lease_until     BIGINT,
  batch_id        BIGINT,
  resume_at       BIGINT NOT NULL DEFAULT 0,
  step            BIGINT NOT NULL DEFAULT 0,
  attempts        BIGINT NOT NULL DEFAULT 0,
  last_code       BIGINT NOT NULL DEFAULT 0,
  last_result     TEXT NOT NULL DEFAULT '',
  last_attempt_at BIGINT NOT NULL DEFAULT 0,
  last_duration   BIGINT NOT NULL DEFAULT 0,
  finished_at     BIGINT NOT NULL DEFAULT 0,
  PRIMARY KEY (event_id, endpoint_id)
) WITHOUT ROWID;
-- Status comes first so that the new messages of all endpoints share a page.
CREATE INDEX messages_by_endpoint ON messages (status, endpoint_id, event_id);
CREATE INDEX messages_due ON messages (endpoint_id, queue, due_at, event_id) WHERE due_at IS NOT NULL;
CREATE INDEX messages_leased ON messages (lease_until) WHERE lease_until IS NOT NULL;
CREATE INDEX messages_by_batch ON messages (batch_id, status) WHERE batch_id IS NOT NULL;

-- A message's latest attempt is in its own row, so most have none here.
CREATE TABLE earlier_attempts (
  event_id    BIGINT NOT NULL,
  endpoint_id BIGINT NOT NULL,
  number      BIGINT NOT NULL,
  at          BIGINT NOT NULL,
  duration    BIGINT NOT NULL,
  code        BIGINT NOT NULL,
  result      TEXT NOT NULL,
  PRIMARY KEY (event_id, endpoint_id, number)
) WITHOUT ROWID;

CREATE TABLE endpoint_hours (
  endpoint_id BIGINT NOT NULL,
  hour        BIGINT NOT NULL,
  attempts    BIGINT NOT NULL,
  errors      BIGINT NOT NULL,
  PRIMARY KEY (endpoint_id, hour)
) WITHOUT ROWID;

-- A row for each endpoint whose latest attempt failed.
CREATE TABLE failure_runs (
  endpoint_id INTEGER PRIMARY KEY,
  since       BIGINT NOT NULL,
  last_error  TEXT NOT NULL
);

CREATE TABLE source_counts (
  source_id BIGINT NOT NULL,
  kind      TEXT NOT NULL,
  label     TEXT NOT NULL,
  period    BIGINT NOT NULL,
  total     BIGINT NOT NULL,
  last_at   BIGINT NOT NULL,
  detail    TEXT NOT NULL,
  PRIMARY KEY (source_id, kind, label, period)
) WITHOUT ROWID;

-- The ledger of the hourly limits, and the list of batches.
CREATE TABLE resends (
  id          INTEGER PRIMARY KEY,
  endpoint_id BIGINT NOT NULL,
  kind        TEXT NOT NULL,
  total       BIGINT NOT NULL
);
CREATE INDEX resends_by_endpoint ON resends (endpoint_id, id);

-- When each endpoint's next paced resend may start, on any replica.
CREATE TABLE resend_paces (
  endpoint_id INTEGER PRIMARY KEY,
  next_at     BIGINT NOT NULL
);

CREATE TABLE audit (
  id        INTEGER PRIMARY KEY,
  actor     TEXT NOT NULL,
  via       TEXT NOT NULL,
  action    TEXT NOT NULL,
  target_id TEXT NOT NULL,
  target    TEXT NOT NULL,
  changes   TEXT NOT NULL
);
CREATE INDEX audit_by_target ON audit (target_id, id);

CREATE TABLE idempotency (
  id       INTEGER PRIMARY KEY,
  key_hash BLOB NOT NULL UNIQUE,
  request  BLOB NOT NULL,
  reply    TEXT NOT NULL
);
