-- Support is given a session's id without its user.
CREATE INDEX sessions_by_id ON sessions (session_id);

-- A sign-in lasts only as long as the API key that it was made with.
CREATE TABLE console_sign_ins (
    sha256       bytea PRIMARY KEY,
    key_sha256   bytea NOT NULL,
    signed_in_at timestamptz NOT NULL,
    used_at      timestamptz NOT NULL
);
