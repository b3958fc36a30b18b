CREATE TABLE vsl.version (version integer NOT NULL);
INSERT INTO vsl.version VALUES (1);

CREATE TABLE vsl.ledgers (name text COLLATE "C" PRIMARY KEY);

-- Two writers that both extend the same tip collide on the key, so no ledger can fork.
CREATE TABLE vsl.entries (
    ledger text COLLATE "C",
    position bigint CHECK (position >= 0),
    line bytea NOT NULL,
    PRIMARY KEY (ledger, position)
) WITH (toast_tuple_target = 8160);

CREATE TABLE vsl.snapshots (
    ledger text COLLATE "C" PRIMARY KEY,
    snapshot bytea NOT NULL
);

-- Lines are written under the lock, where there is no time to compress them.
ALTER TABLE vsl.entries ALTER line SET STORAGE EXTERNAL;
ALTER TABLE vsl.snapshots ALTER snapshot SET STORAGE EXTERNAL;

-- A ledger's key lets its holder test guesses at users' data, so it is shown only to writers.
ALTER TABLE vsl.snapshots ENABLE ROW LEVEL SECURITY;
CREATE POLICY keys_are_for_writers ON vsl.snapshots
    USING (ledger NOT LIKE '% key' OR has_table_privilege('vsl.snapshots'::regclass, 'INSERT'));
