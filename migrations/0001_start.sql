-- Columns named `sealed` are encrypted with a data key and bound to their row.

CREATE TABLE data_keys (
    purpose text PRIMARY KEY,
    wrapped bytea NOT NULL
);

CREATE TABLE users (
    name text PRIMARY KEY,
    password_hash text,
    -- The issuer's and the user's id, for one who signs in through an identity provider.
    subject text UNIQUE,
    role text NOT NULL,
    -- Null is all.
    connections text[],
    disabled boolean NOT NULL DEFAULT false,
    -- A sign-in ends when this rises.
    epoch integer NOT NULL DEFAULT 0,
    created_at timestamptz NOT NULL DEFAULT now(),
    CHECK ((password_hash IS NULL) <> (subject IS NULL))
);

CREATE TABLE sessions (
    id_hash bytea PRIMARY KEY,
    sealed bytea NOT NULL,
    expires_at timestamptz NOT NULL
);

CREATE TABLE tokens (
    id text PRIMARY KEY,
    user_name text NOT NULL REFERENCES users ON DELETE CASCADE,
    name text NOT NULL,
    secret_hash bytea NOT NULL UNIQUE,
    created_at timestamptz NOT NULL DEFAULT now(),
    expires_at timestamptz NOT NULL
);

-- The name is hashed, since people type passwords into the wrong field.
CREATE TABLE sign_in_attempts (
    id bigserial PRIMARY KEY,
    name_hash bytea NOT NULL,
    address text NOT NULL,
    at timestamptz NOT NULL DEFAULT now()
);

CREATE TABLE connections (
    id text PRIMARY KEY,
    name text NOT NULL UNIQUE,
    settings jsonb NOT NULL,
    sealed bytea NOT NULL,
    revision integer NOT NULL DEFAULT 1
);

CREATE TABLE surveys (
    connection_id text PRIMARY KEY REFERENCES connections ON DELETE CASCADE,
    begun_at timestamptz NOT NULL,
    reached boolean
);

CREATE TABLE depth_histories (
    connection_id text NOT NULL REFERENCES connections ON DELETE CASCADE,
    queue text NOT NULL,
    depth bigint NOT NULL,
    history jsonb NOT NULL,
    PRIMARY KEY (connection_id, queue)
);

CREATE TABLE causes (
    connection_id text NOT NULL REFERENCES connections ON DELETE CASCADE,
    queue text NOT NULL,
    fingerprint text NOT NULL,
    sealed_note bytea,
    PRIMARY KEY (connection_id, queue, fingerprint)
);

CREATE TABLE queue_options (
    connection_id text NOT NULL REFERENCES connections ON DELETE CASCADE,
    queue text NOT NULL,
    options jsonb NOT NULL,
    PRIMARY KEY (connection_id, queue)
);

-- One row.
CREATE TABLE installation (
    only_row boolean PRIMARY KEY DEFAULT true CHECK (only_row),
    all_paused_by text,
    mask_rules jsonb NOT NULL DEFAULT '{}',
    mask_revision integer NOT NULL DEFAULT 1,
    sealed_trello bytea,
    -- The position in the audit chain up to which plans' alerts have been raised.
    alerted_through bigint NOT NULL DEFAULT 0
);
INSERT INTO installation DEFAULT VALUES;

CREATE TABLE workers (
    id text PRIMARY KEY,
    expires_at timestamptz NOT NULL
);

-- A namespace names a broker's vhost, so two connections to it share their leases.
CREATE TABLE queue_leases (
    namespace text NOT NULL,
    queue text NOT NULL,
    cluster text NOT NULL,
    ticket bigint,
    holder text,
    expires_at timestamptz NOT NULL DEFAULT now(),
    held bigint NOT NULL DEFAULT 0,
    reserved bigint NOT NULL DEFAULT 0,
    next_ticket bigint,
    next_is_person boolean NOT NULL DEFAULT false,
    next_until timestamptz NOT NULL DEFAULT now(),
    -- The delivery limit under which a message could not be renewed.
    endangered_at_limit bigint,
    PRIMARY KEY (namespace, queue)
);

CREATE TABLE plans (
    id text PRIMARY KEY,
    number bigserial UNIQUE,
    action text NOT NULL,
    connection_id text NOT NULL,
    connection text NOT NULL,
    namespace text NOT NULL,
    queue text NOT NULL,
    owner text NOT NULL,
    shelf text,
    whole_queue boolean NOT NULL,
    parent text REFERENCES plans ON DELETE SET NULL,
    count bigint NOT NULL,
    sealed bytea NOT NULL,
    items_digest bytea NOT NULL,
    created_at timestamptz NOT NULL DEFAULT now(),

    state text NOT NULL,
    -- What changes as the plan moves through its states.
    course jsonb NOT NULL,
    targets text[] NOT NULL,
    sealed_previews bytea,
    waiting_for text,
    term bigint NOT NULL DEFAULT 0,
    -- When the approval or the worker's lease runs out.
    expires_at timestamptz,

    done bigint NOT NULL DEFAULT 0,
    failed bigint NOT NULL DEFAULT 0,
    not_found bigint NOT NULL DEFAULT 0,
    uncertain bigint NOT NULL DEFAULT 0,
    failed_again bigint NOT NULL DEFAULT 0
);
CREATE INDEX ON plans (state, number);
CREATE INDEX ON plans (namespace, queue);
CREATE INDEX ON plans (parent) WHERE parent IS NOT NULL;

CREATE TABLE plan_chunks (
    plan_id text NOT NULL REFERENCES plans ON DELETE CASCADE,
    chunk integer NOT NULL,
    sealed bytea NOT NULL,
    PRIMARY KEY (plan_id, chunk)
);
ALTER TABLE plan_chunks ALTER sealed SET STORAGE EXTERNAL;

-- The route lock: a row exists while its plan is active.
CREATE TABLE plan_routes (
    namespace text NOT NULL,
    source text NOT NULL,
    target text NOT NULL,
    plan_id text NOT NULL REFERENCES plans ON DELETE CASCADE,
    PRIMARY KEY (namespace, source, target)
);

-- Written before its items are sent. `results` has a byte for each item, and is null while they are on their way.
CREATE TABLE plan_batches (
    id bigserial PRIMARY KEY,
    plan_id text NOT NULL REFERENCES plans ON DELETE CASCADE,
    items integer[] NOT NULL,
    results bytea,
    -- Whatever the batch puts into the vault has at least this id.
    first_vault_id bigint NOT NULL
);
CREATE INDEX ON plan_batches (plan_id, id);

CREATE TABLE plan_returns (
    plan_id text NOT NULL REFERENCES plans ON DELETE CASCADE,
    item integer NOT NULL,
    PRIMARY KEY (plan_id, item)
);

CREATE TABLE audit (
    id bigserial PRIMARY KEY,
    at timestamptz NOT NULL DEFAULT clock_timestamp(),
    actor text NOT NULL,
    action text NOT NULL,
    connection text,
    queue text,
    plan_id text,
    details jsonb NOT NULL
);
CREATE INDEX ON audit (at, id);
CREATE INDEX ON audit (plan_id, at, id) WHERE plan_id IS NOT NULL;
CREATE INDEX ON audit (actor, at, id);
CREATE INDEX ON audit (action, at, id);
CREATE INDEX ON audit (connection, at, id) WHERE connection IS NOT NULL;
CREATE INDEX ON audit (queue, at, id) WHERE queue IS NOT NULL;

-- The entries in the order of their commits. Each hash covers its entry and the hash before.
CREATE TABLE audit_chain (
    position bigint PRIMARY KEY,
    entry_id bigint NOT NULL UNIQUE,
    hash bytea NOT NULL
);

-- It runs inside COMMIT, so a frozen client can never hold the lock.
CREATE FUNCTION chain_audit_entry() RETURNS trigger LANGUAGE plpgsql AS $$
DECLARE
    head audit_chain;
BEGIN
    PERFORM pg_advisory_xact_lock(hashtextextended('audit chain', 0));
    SELECT * INTO head FROM audit_chain ORDER BY position DESC LIMIT 1;
    INSERT INTO audit_chain VALUES (coalesce(head.position, 0) + 1, NEW.id, sha256(coalesce(head.hash, '') || convert_to(
        jsonb_build_array(NEW.id, extract(epoch FROM NEW.at), NEW.actor, NEW.action, NEW.connection, NEW.queue,
            NEW.plan_id, NEW.details)::text, 'UTF8')));
    -- The only way to remove entries is to write one that says so.
    IF NEW.action = 'records_pruned' THEN
        WITH unlinked AS (DELETE FROM audit_chain WHERE position <= (NEW.details->>'through')::bigint
                            AND entry_id <> NEW.id RETURNING entry_id)
        DELETE FROM audit USING unlinked WHERE id = entry_id;
    END IF;
    RETURN NULL;
END
$$;
CREATE CONSTRAINT TRIGGER chain AFTER INSERT ON audit DEFERRABLE INITIALLY DEFERRED
    FOR EACH ROW EXECUTE FUNCTION chain_audit_entry();

CREATE FUNCTION refuse_audit_change() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    RAISE EXCEPTION 'the audit trail is append-only';
END
$$;
CREATE TRIGGER append_only BEFORE UPDATE OR DELETE OR TRUNCATE ON audit
    FOR EACH STATEMENT WHEN (pg_trigger_depth() = 0) EXECUTE FUNCTION refuse_audit_change();
ALTER TABLE audit ENABLE ALWAYS TRIGGER append_only;
CREATE TRIGGER append_only BEFORE UPDATE OR DELETE OR TRUNCATE ON audit_chain
    FOR EACH STATEMENT WHEN (pg_trigger_depth() = 0) EXECUTE FUNCTION refuse_audit_change();
ALTER TABLE audit_chain ENABLE ALWAYS TRIGGER append_only;

-- Beside the two shelves that people see, a rule has `waiting` for its back-off, and `limbo` while a message is on its
-- way in or out. `due_at` is when a discard is erased, or a retry is due.
-- Rows change shelves faster than the statistics follow, so the planner is left no choice: each query fits one index.
CREATE TABLE vault (
    id bigint NOT NULL,
    connection_id text NOT NULL,
    queue text NOT NULL,
    shelf text NOT NULL,
    reason text NOT NULL,
    -- It may also be in a queue.
    uncertain boolean NOT NULL,
    plan_id text,
    item integer,
    stored_at timestamptz NOT NULL DEFAULT now(),
    due_at timestamptz,
    size integer NOT NULL,
    PRIMARY KEY (shelf, connection_id, queue, id)
);
CREATE SEQUENCE vault_ids OWNED BY vault.id;
CREATE INDEX ON vault (connection_id, queue, reason, due_at) WHERE shelf = 'discarded' AND due_at IS NOT NULL;
CREATE INDEX ON vault (connection_id, queue, due_at, id) WHERE shelf = 'waiting' AND due_at IS NOT NULL;

-- Apart from their rows, so that a change of shelf does not write them again.
CREATE TABLE vault_messages (
    id bigint PRIMARY KEY,
    sealed bytea NOT NULL
) WITH (toast_tuple_target = 8160);
ALTER TABLE vault_messages ALTER sealed SET STORAGE EXTERNAL;

-- What each statement added or took away, so that counting takes no longer in a large vault. Writers only append, and
-- so never wait for each other. Housekeeping adds the rows up.
CREATE TABLE vault_changes (
    connection_id text NOT NULL,
    queue text NOT NULL,
    shelf text NOT NULL,
    reason text NOT NULL,
    count bigint NOT NULL,
    uncertain bigint NOT NULL,
    latest timestamptz
);
CREATE VIEW vault_holdings AS
    SELECT connection_id, queue, shelf, reason, sum(count)::bigint AS count, sum(uncertain)::bigint AS uncertain,
        max(latest) AS latest
    FROM vault_changes GROUP BY 1, 2, 3, 4 HAVING sum(count) > 0;

CREATE FUNCTION follow_vault() RETURNS trigger LANGUAGE plpgsql AS $$
DECLARE
    ids bigint[];
BEGIN
    IF TG_OP <> 'DELETE' THEN
        INSERT INTO vault_changes SELECT connection_id, queue, shelf, reason, count(*), count(*) FILTER (WHERE uncertain),
            max(stored_at) FROM added GROUP BY 1, 2, 3, 4;
    END IF;
    IF TG_OP <> 'INSERT' THEN
        INSERT INTO vault_changes SELECT connection_id, queue, shelf, reason, -count(*), -count(*) FILTER (WHERE uncertain)
            FROM removed GROUP BY 1, 2, 3, 4;
    END IF;
    IF TG_OP = 'DELETE' THEN
        ids := array(SELECT id FROM removed);
        DELETE FROM vault_messages WHERE id = ANY(ids);
    END IF;
    RETURN NULL;
END
$$;
CREATE TRIGGER inserted AFTER INSERT ON vault REFERENCING NEW TABLE AS added EXECUTE FUNCTION follow_vault();
CREATE TRIGGER updated AFTER UPDATE ON vault REFERENCING OLD TABLE AS removed NEW TABLE AS added
    EXECUTE FUNCTION follow_vault();
CREATE TRIGGER deleted AFTER DELETE ON vault REFERENCING OLD TABLE AS removed EXECUTE FUNCTION follow_vault();

CREATE TABLE rules (
    id text PRIMARY KEY,
    connection_id text NOT NULL REFERENCES connections,
    queue text NOT NULL,
    owner text NOT NULL,
    created_at timestamptz NOT NULL DEFAULT now(),
    sealed bytea NOT NULL,
    paused boolean NOT NULL DEFAULT false,
    retried bigint NOT NULL DEFAULT 0,
    parked bigint NOT NULL DEFAULT 0,
    obstacle text,
    -- A worker's lease ends here, and the next round may begin.
    next_round_at timestamptz NOT NULL DEFAULT now(),
    term bigint NOT NULL DEFAULT 0,
    UNIQUE (connection_id, queue)
);

CREATE TABLE rule_attempts (
    rule_id text NOT NULL REFERENCES rules ON DELETE CASCADE,
    id_hash bytea NOT NULL,
    attempts integer NOT NULL,
    expires_at timestamptz NOT NULL,
    PRIMARY KEY (rule_id, id_hash)
);

CREATE TABLE alert_channels (
    id text PRIMARY KEY,
    settings jsonb NOT NULL,
    sealed bytea NOT NULL,
    created_at timestamptz NOT NULL DEFAULT now()
);

-- A row exists while what a channel was told still holds, so that it is not told again.
CREATE TABLE alert_conditions (
    channel_id text NOT NULL REFERENCES alert_channels ON DELETE CASCADE,
    connection_id text NOT NULL REFERENCES connections ON DELETE CASCADE,
    condition text NOT NULL,
    PRIMARY KEY (channel_id, connection_id, condition)
);

CREATE TABLE alerts (
    id text PRIMARY KEY,
    number bigserial UNIQUE,
    channel_id text NOT NULL REFERENCES alert_channels ON DELETE CASCADE,
    -- Set for what is told only once, whatever happens later.
    once text,
    sealed bytea NOT NULL,
    created_at timestamptz NOT NULL DEFAULT now(),
    attempts integer NOT NULL DEFAULT 0,
    next_attempt_at timestamptz DEFAULT now(),
    delivered_at timestamptz,
    fault text,
    UNIQUE (channel_id, once)
);
CREATE INDEX ON alerts (next_attempt_at) WHERE next_attempt_at IS NOT NULL;

-- The cards that we made, by a keyed hash of their subject. `sealed` is null while one is being made.
CREATE TABLE trello_cards (
    subject bytea PRIMARY KEY,
    sealed bytea,
    created_at timestamptz NOT NULL DEFAULT now()
);

-- One row: the requests of all servers since `since`.
CREATE TABLE trello_requests (
    since timestamptz NOT NULL,
    count integer NOT NULL
);
INSERT INTO trello_requests VALUES (now(), 0);
