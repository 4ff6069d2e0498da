-- Jobs that one replica does for all.
CREATE TABLE leases (
  name       TEXT PRIMARY KEY,
  holder     TEXT NOT NULL,
  held_until BIGINT NOT NULL
) WITHOUT ROWID;

-- A row for each source that has had an API key. progress is JSON.
CREATE TABLE backfills (
  source_id    INTEGER PRIMARY KEY,
  progress     TEXT NOT NULL,
  recovered    BIGINT NOT NULL DEFAULT 0,
  last_invoice TEXT NOT NULL DEFAULT ''
);

-- What sweeps found that is not among the events. Only a waiting row has a listing.
CREATE TABLE sightings (
  source_id   BIGINT NOT NULL,
  reference   TEXT NOT NULL,
  fingerprint TEXT NOT NULL,
  state       TEXT NOT NULL,
  paid_at     BIGINT NOT NULL,
  seen_at     BIGINT NOT NULL,
  listing     BLOB NOT NULL,
  PRIMARY KEY (source_id, reference, fingerprint)
) WITHOUT ROWID;
CREATE INDEX sightings_waiting ON sightings (source_id, seen_at) WHERE state = 'waiting';
