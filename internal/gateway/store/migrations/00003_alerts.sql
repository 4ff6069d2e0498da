-- What the alert URL was last told, or is about to be, of each endpoint and source.
CREATE TABLE alert_states (
  subject_id  BIGINT NOT NULL,
  topic       TEXT NOT NULL,
  version     BIGINT NOT NULL,
  state       TEXT NOT NULL,
  mark        BIGINT NOT NULL,
  changed_at  BIGINT NOT NULL,
  quiet_until BIGINT NOT NULL,
  PRIMARY KEY (subject_id, topic)
) WITHOUT ROWID;

-- Notices that the alert URL has not yet taken.
CREATE TABLE notices (
  id   INTEGER PRIMARY KEY,
  kind TEXT NOT NULL,
  line TEXT NOT NULL
);
