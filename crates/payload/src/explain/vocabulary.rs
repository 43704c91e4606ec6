//! The words by which a number or a quoted value in an error text is understood.

/// Words with digits that are names.
#[rustfmt::skip]
pub(super) const NAMES: &[&str] = &[
    "utf-8", "utf8", "utf-16", "utf8mb4", "base64", "int16", "int32", "int64", "uint32", "uint64", "float32", "float64",
    "sha1", "sha256", "sha-256", "md5", "s3", "ec2", "ipv4", "ipv6", "oauth2", "x509", "3ds", "2fa", "v1", "v2", "v3",
    "psycopg2", "urllib3", "sqlite3", "boto3", "mysql2", "http2",
];

#[rustfmt::skip]
pub(super) const DATE_WORDS: &[&str] = &[
    "Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec", "January", "February", "March",
    "April", "June", "July", "August", "September", "October", "November", "December", "Mon", "Tue", "Wed", "Thu", "Fri",
    "Sat", "Sun", "Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday",
];

/// Part of the number or time that they follow.
#[rustfmt::skip]
pub(super) const SUFFIXES: &[&str] = &[
    "AM", "PM", "UTC", "GMT", "Z", "CET", "CEST", "BST", "EST", "EDT", "PST", "PDT", "ms", "s", "B", "kB", "KB", "MB", "GB",
];

/// A number after one of these says what went wrong, as in `HTTP 404` and `Errno 111`.
#[rustfmt::skip]
pub(super) const BEFORE_CODE: &[&str] = &[
    "http", "status", "statuscode", "status_code", "errorcode", "error_code", "error", "errno", "sqlstate", "exit",
    "response", "responded", "signal",
];

/// `code` does too, unless it is a `postal code` or the like.
#[rustfmt::skip]
pub(super) const KINDS_OF_CODE: &[&str] = &[
    "", "status", "error", "exit", "response", "return", "result", "reason", "reply", "http", "sql", "with", "failed",
];

/// A code may stand alone before its phrase, as in `503 Service Unavailable`.
#[rustfmt::skip]
pub(super) const STATUS_PHRASES: &[&str] = &[
    "Bad ", "Unauthorized", "Payment R", "Forbidden", "Not Found", "Not Acceptable", "Not Implemented", "Method Not",
    "Request ", "Conflict", "Gone", "Precondition", "Payload Too", "Unsupported Media", "Unprocessable", "Too Many",
    "Internal Server", "Service Unavailable", "Gateway Time", "Client Error", "Server Error", "response",
];

/// A value after one of these is somebody's data, even without a digit in it.
#[rustfmt::skip]
pub(super) const BEFORE_DATA: &[&str] = &[
    "id", "user", "username", "login", "customer", "order", "account", "tenant", "sku", "product", "invoice", "coupon",
    "reference", "ref", "value", "string", "input", "entry", "file", "directory", "host", "slug", "got", "received",
];

/// A quoted word after one of these is part of the program.
#[rustfmt::skip]
pub(super) const BEFORE_NAME: &[&str] = &[
    "argument", "arguments", "field", "property", "column", "key", "attribute", "parameter", "error", "code", "reason",
    "type", "message", "status", "keyerror", "path", "method", "class", "detail", "title",
];

pub(super) const DOMAIN_ENDS: &[&str] =
    &["com", "net", "org", "io", "local", "internal", "svc", "cloud", "dev", "example", "de", "uk"];
