//! Answers that last. Each ends as soon as its caller's access changes.

use std::{pin::Pin, time::Duration};

use axum::{
    body::Body,
    http::header,
    response::{IntoResponse, Response},
};
use dlqw_api::{ExportFormat, Problem, ProblemKind};
use dlqw_app::{App, ExportStream};
use futures_util::{Stream, StreamExt, stream};

use crate::auth::Caller;

const RECHECK: Duration = Duration::from_millis(250);

pub fn access_changed(app: &App, caller: &Caller) -> Pin<Box<impl Future<Output = ()> + use<>>> {
    let (app, caller) = (app.clone(), caller.clone());
    Box::pin(async move {
        // While the database is away, nobody's access can change.
        while caller.is_unchanged(&app).await.unwrap_or(true) {
            tokio::time::sleep(RECHECK).await;
        }
    })
}

/// An error cuts the connection, so that a short file does not look whole.
pub fn download(app: &App, caller: &Caller, (name, format): (&str, ExportFormat), pieces: ExportStream) -> Response {
    let (kind, ending) = match format {
        ExportFormat::Csv => ("text/csv; charset=utf-8", "csv"),
        ExportFormat::Json => ("application/jsonl", "jsonl"),
        ExportFormat::Raw => ("application/jsonl", "raw.jsonl"),
    };
    let file = Body::from_stream(guarded(pieces, tokio::spawn(access_changed(app, caller))));
    let disposition = format!("attachment; filename=\"{name}.{ending}\"");
    ([(header::CONTENT_TYPE, kind), (header::CONTENT_DISPOSITION, disposition.as_str())], file).into_response()
}

/// The watch is a task, so that it goes on while a slow reader leaves the stream unpolled.
fn guarded(
    mut pieces: ExportStream,
    watch: tokio::task::JoinHandle<()>,
) -> impl Stream<Item = Result<Vec<u8>, Problem>> {
    let watch = tokio_util::task::AbortOnDropHandle::new(watch);
    stream::poll_fn(move |context| pieces.poll_recv(context)).map(move |piece| match watch.is_finished() {
        true => Err(Problem::new(ProblemKind::Forbidden, "Your access has changed.")),
        false => piece,
    })
}
