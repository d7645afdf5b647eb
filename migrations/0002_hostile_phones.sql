ALTER TABLE devices
    ADD attestation json,  -- how its key is held, and the serial numbers of the certificates that said so
    ADD prints      bytea; -- short hashes of its recent behaviour, by which a replay is known
ALTER TABLE devices ALTER prints SET STORAGE EXTERNAL;
