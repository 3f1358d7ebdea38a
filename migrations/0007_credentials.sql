-- What opens the HTTP listener: scripts' tokens, sign-in links and browsers' cookies.
CREATE TABLE credentials (
    hash       TEXT PRIMARY KEY,
    kind       TEXT NOT NULL,
    name       TEXT NOT NULL,
    created_at BIGINT NOT NULL,
    used_at    BIGINT NOT NULL,
    expires_at BIGINT NOT NULL
);
CREATE UNIQUE INDEX credentials_token ON credentials (name) WHERE kind = 'token';
