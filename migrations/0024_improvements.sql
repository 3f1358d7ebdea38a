-- A request that is tried again and again on a branch, against a score.
CREATE TABLE improvements (
    lane            TEXT PRIMARY KEY REFERENCES lanes (name) ON DELETE CASCADE,
    request         BIGINT NOT NULL REFERENCES requests (id) ON DELETE CASCADE,
    command         TEXT NOT NULL,
    lower_is_better BOOLEAN NOT NULL,
    rounds          BIGINT NOT NULL,
    ledger          TEXT NOT NULL,
    -- The summary of the best commit, for a mail that cannot wait for git.
    summary         TEXT NOT NULL DEFAULT ''
);
CREATE INDEX improvements_request ON improvements (request);
