-- Columns named `sealed` are encrypted with a data key and bound to their row.

CREATE TABLE data_keys (
    purpose text PRIMARY KEY,
    wrapped bytea NOT NULL
);

CREATE TABLE users (
    name text PRIMARY KEY,
    password_hash text NOT NULL,
    role text NOT NULL,
    created_at timestamptz NOT NULL DEFAULT now()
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
    mask_revision integer NOT NULL DEFAULT 1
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
    parent text REFERENCES plans,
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
    results bytea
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
CREATE INDEX ON audit (plan_id, id) WHERE plan_id IS NOT NULL;
CREATE INDEX ON audit (actor, id);
CREATE INDEX ON audit (action, id);
CREATE INDEX ON audit (queue, id) WHERE queue IS NOT NULL;

CREATE FUNCTION refuse_audit_change() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    RAISE EXCEPTION 'the audit trail is append-only';
END
$$;
CREATE TRIGGER append_only BEFORE UPDATE OR DELETE OR TRUNCATE ON audit
    FOR EACH STATEMENT EXECUTE FUNCTION refuse_audit_change();
ALTER TABLE audit ENABLE ALWAYS TRIGGER append_only;

-- Beside the two shelves that people see, a rule has `waiting` for its back-off, and `limbo` while a message is on its
-- way in or out. `due_at` is when a discard is erased, or a retry is due.
CREATE SEQUENCE vault_ids;
CREATE TABLE vault (
    id bigint PRIMARY KEY,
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
    sealed bytea NOT NULL
) WITH (toast_tuple_target = 8160);
ALTER TABLE vault ALTER sealed SET STORAGE EXTERNAL;
CREATE INDEX ON vault (connection_id, queue, shelf, id);
CREATE INDEX ON vault (shelf, due_at) WHERE shelf <> 'parked';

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
