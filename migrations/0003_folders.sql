-- A folder numbers its changes, so that a mail client's session reads only what
-- it has not seen. An arrival takes no number, since its uid shows it.
ALTER TABLE folders ADD COLUMN changes BIGINT NOT NULL DEFAULT 0;
ALTER TABLE copies ADD COLUMN changed BIGINT NOT NULL DEFAULT 0;
-- Whether flags has \Deleted, so that an expunge reads no other copy.
ALTER TABLE copies ADD COLUMN deleted BOOLEAN NOT NULL DEFAULT FALSE;
CREATE INDEX copies_changed ON copies (folder, changed) WHERE changed > 0;
CREATE INDEX copies_deleted ON copies (folder, uid) WHERE deleted;
CREATE INDEX copies_mail ON copies (mail);

-- The copies that have left a folder.
CREATE TABLE removals (
    folder  BIGINT NOT NULL REFERENCES folders (id) ON DELETE CASCADE,
    changed BIGINT NOT NULL,
    uid     BIGINT NOT NULL,
    PRIMARY KEY (folder, changed, uid)
);
