-- Watching a mailbox and sending through it are duties, each held by one node.
CREATE TABLE mailbox_duties (
    mailbox TEXT NOT NULL,
    job     TEXT NOT NULL,
    node    TEXT NOT NULL,
    fence   BIGINT NOT NULL,
    working BOOLEAN NOT NULL,
    fault   TEXT NOT NULL,
    since   BIGINT NOT NULL,
    PRIMARY KEY (mailbox, job)
);

CREATE TABLE mailbox_cursors (
    mailbox    TEXT PRIMARY KEY,
    numbering  TEXT NOT NULL,
    uid        BIGINT NOT NULL,
    not_before BIGINT NOT NULL,
    landmarks  TEXT NOT NULL
);

-- The mailbox by which an outside mail came.
CREATE TABLE mailbox_mails (
    mail    BIGINT PRIMARY KEY REFERENCES mails (id) ON DELETE CASCADE,
    mailbox TEXT NOT NULL
);

CREATE TABLE invitations (
    account    TEXT NOT NULL REFERENCES accounts (name) ON DELETE CASCADE,
    sender     TEXT NOT NULL,
    secret     TEXT NOT NULL,
    created_at BIGINT NOT NULL,
    PRIMARY KEY (account, sender)
);

ALTER TABLE outgoing ADD COLUMN mailbox TEXT NOT NULL DEFAULT '';
CREATE INDEX outgoing_recipient ON outgoing (recipient, id);
