-- Entries before `first_position` are archived. `erasures` tells writers to drop the values that they cache.
ALTER TABLE vsl.ledgers
    ADD first_position bigint NOT NULL DEFAULT 0 CHECK (first_position >= 0),
    ADD erasures bigint NOT NULL DEFAULT 0;

CREATE TABLE vsl.values (
    ledger text COLLATE "C",
    sequence bigint CHECK (sequence >= 0),
    part text COLLATE "C" CHECK (part IN ('said', 'keyed')),
    text bytea NOT NULL,
    PRIMARY KEY (ledger, sequence, part)
) WITH (toast_tuple_target = 8160);

-- The governor's state. Page 0 leads to the others.
CREATE TABLE vsl.pages (
    ledger text COLLATE "C",
    number bigint,
    page bytea NOT NULL,
    PRIMARY KEY (ledger, number)
) WITH (toast_tuple_target = 8160);

-- Without statistics, no sample of the values reaches pg_statistic, where an erasure would miss it.
ALTER TABLE vsl.values ALTER text SET STORAGE EXTERNAL, ALTER text SET STATISTICS 0;
ALTER TABLE vsl.pages ALTER page SET STORAGE EXTERNAL, ALTER page SET STATISTICS 0;
ALTER TABLE vsl.snapshots ALTER snapshot SET STATISTICS 0;

-- Whoever owns, reads or adds entries does the same with their values, and who adds them may erase.
DO $$
DECLARE
    entries pg_class := (SELECT it FROM pg_class it WHERE oid = 'vsl.entries'::regclass);
    granted record;
BEGIN
    EXECUTE format('ALTER TABLE vsl.values OWNER TO %s', entries.relowner::regrole);
    FOR granted IN
        SELECT privilege_type, CASE grantee WHEN 0 THEN 'PUBLIC' ELSE grantee::regrole::text END AS role
        FROM aclexplode(entries.relacl) WHERE grantee <> entries.relowner
    LOOP
        IF granted.privilege_type = 'SELECT' THEN
            EXECUTE format('GRANT SELECT ON vsl.values TO %s', granted.role);
        ELSIF granted.privilege_type = 'INSERT' THEN
            EXECUTE format('GRANT INSERT, DELETE ON vsl.values TO %s', granted.role);
            EXECUTE format('GRANT DELETE ON vsl.snapshots TO %s', granted.role);
            EXECUTE format('GRANT UPDATE (erasures) ON vsl.ledgers TO %s', granted.role);
        END IF;
    END LOOP;
END
$$;

-- Whoever owns, reads or saves snapshots does the same with pages.
DO $$
DECLARE
    snapshots pg_class := (SELECT it FROM pg_class it WHERE oid = 'vsl.snapshots'::regclass);
    granted record;
BEGIN
    EXECUTE format('ALTER TABLE vsl.pages OWNER TO %s', snapshots.relowner::regrole);
    FOR granted IN
        SELECT privilege_type, CASE grantee WHEN 0 THEN 'PUBLIC' ELSE grantee::regrole::text END AS role
        FROM aclexplode(snapshots.relacl)
        WHERE grantee <> snapshots.relowner AND privilege_type IN ('SELECT', 'INSERT', 'UPDATE', 'DELETE')
    LOOP
        EXECUTE format('GRANT %s ON vsl.pages TO %s', granted.privilege_type, granted.role);
    END LOOP;
END
$$;

UPDATE vsl.version SET version = 2;
