-- Runs once, on an empty volume. The server owns its database, and is no superuser.
\set password `cat /secrets/stillyou-password`
CREATE ROLE stillyou LOGIN PASSWORD :'password';
CREATE DATABASE stillyou OWNER stillyou;
