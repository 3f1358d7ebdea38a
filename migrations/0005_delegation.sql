CREATE TABLE schedules (
    name     TEXT PRIMARY KEY,
    spec     TEXT NOT NULL,
    zone     TEXT NOT NULL,
    account  TEXT NOT NULL,
    subject  TEXT NOT NULL,
    text     TEXT NOT NULL,
    next_at  BIGINT NOT NULL,
    last_at  BIGINT NOT NULL,
    request  BIGINT NOT NULL,
    skipped  TEXT NOT NULL
);

-- The temporary accounts that `ask` made.
CREATE TABLE jobs (
    account TEXT PRIMARY KEY REFERENCES accounts (name) ON DELETE CASCADE,
    asker   TEXT NOT NULL
);

-- One row for each target and topic, so that repeats take no room.
CREATE TABLE notifications (
    target     TEXT NOT NULL,
    topic      TEXT NOT NULL,
    notice     BIGINT NOT NULL,
    unsent     BIGINT NOT NULL,
    failures   BIGINT NOT NULL,
    not_before BIGINT NOT NULL,
    PRIMARY KEY (target, topic)
);
