-- Erasure, consent, audit, retention, rotation and recovery. docs/data.md describes each column.

-- An alias names a user in records that outlive them. Existing users' aliases are derived, so that a
-- backup from before this migration gets the same ones.
ALTER TABLE users
    ADD alias                text COLLATE "C",
    ADD consent_withdrawn_at timestamptz,
    ADD denied_at            timestamptz,  -- the latest denial among sessions that retention has deleted
    ADD had_device           boolean NOT NULL DEFAULT false;  -- retention has deleted a device
UPDATE users SET alias = encode(substr(sha256(wrapped_key), 1, 16), 'hex');
ALTER TABLE users
    ALTER alias SET NOT NULL,
    ALTER alias SET DEFAULT replace(gen_random_uuid()::text, '-', ''),
    ADD UNIQUE (alias);

ALTER TABLE api_keys
    ADD previous_sha256 bytea UNIQUE,
    ADD previous_until  timestamptz;

CREATE INDEX samples_by_age ON samples (captured_at);
CREATE INDEX devices_by_age ON devices (attached_at);

-- Positions are in commit order, so that replicas can follow the table.
CREATE TABLE erasures (
    position  bigint PRIMARY KEY,
    kind      text NOT NULL,
    subject   text COLLATE "C" NOT NULL,
    erased_at timestamptz NOT NULL
);
CREATE INDEX erasures_by_subject ON erasures (subject);

CREATE TABLE audit_log (
    position    bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    recorded_at timestamptz NOT NULL,
    actor       text NOT NULL,
    action      text NOT NULL,
    detail      text NOT NULL,
    alias       text COLLATE "C",
    handle      bigint,
    succeeded   boolean  -- null until the action has ended
);
CREATE INDEX audit_log_by_user ON audit_log (alias, position) WHERE alias IS NOT NULL;

-- One row: the key that the server which started last wraps with.
CREATE TABLE wrapping_key (key_id text, proof bytea);
INSERT INTO wrapping_key VALUES (NULL, NULL);

-- One row. A dump copies `origin`, but neither the table's oid nor the row's xmin, which it spells out.
CREATE TABLE recovery (origin text NOT NULL, recovered_at timestamptz);
INSERT INTO recovery VALUES (concat('recovery'::regclass::oid, '/', pg_current_xact_id()::xid), NULL);

-- Every connection calls this first, so not even a replica that was left running serves from a restore.
CREATE FUNCTION refuse_restored() RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    IF current_setting('application_name') <> 'stillyou recover'
        AND NOT EXISTS (SELECT FROM recovery WHERE origin = concat(tableoid, '/', xmin))
    THEN
        RAISE 'the database was restored from a backup; run `stillyou recover` first';
    END IF;
END $$;
