-- A person's own sessions on a host, as their hooks have reported them.
CREATE TABLE bridge_sessions (
    bridge     TEXT NOT NULL REFERENCES accounts (name) ON DELETE CASCADE,
    session_id TEXT NOT NULL,
    node       TEXT NOT NULL,
    workspace  TEXT NOT NULL,
    transcript TEXT NOT NULL,
    pid        BIGINT NOT NULL,
    born       BIGINT NOT NULL,
    heard      BIGINT NOT NULL,
    used_at    BIGINT NOT NULL,
    seen_at    BIGINT NOT NULL,
    PRIMARY KEY (bridge, session_id)
);
CREATE INDEX bridge_sessions_heard ON bridge_sessions (bridge, heard);
CREATE INDEX bridge_sessions_seen ON bridge_sessions (bridge, seen_at);
CREATE INDEX bridge_sessions_used ON bridge_sessions (bridge, used_at, seen_at);

-- What a digest lists, and what it only counts.
CREATE INDEX deliveries_to_announce ON deliveries (account, uid) WHERE NOT seen AND NOT hidden AND NOT filed;
CREATE INDEX deliveries_held_by_account ON deliveries (account, uid) WHERE wake = 'held';
