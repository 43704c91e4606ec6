//! Logs, and traces that follow a plan from its request to its worker.

use std::collections::HashMap;

use opentelemetry::{propagation::TextMapPropagator, trace::TracerProvider};
use opentelemetry_otlp::{SpanExporter, WithExportConfig};
use opentelemetry_sdk::{Resource, propagation::TraceContextPropagator, trace::SdkTracerProvider};
use tracing::{Level, Span};
use tracing_opentelemetry::OpenTelemetrySpanExt;
use tracing_subscriber::{
    filter::{Targets, filter_fn},
    fmt,
    prelude::*,
};

use super::Config;

const TRACE_HEADER: &str = "traceparent";

/// Gives what must be shut down for the last spans to be sent.
pub(super) fn start(service: &'static str, config: &Config) -> Result<Option<SdkTracerProvider>, String> {
    let provider = config.otlp_url.as_ref().map(|url| {
        let endpoint = format!("{}/v1/traces", url.as_str().trim_end_matches('/').trim_end_matches("/v1/traces"));
        let exporter = SpanExporter::builder().with_http().with_endpoint(endpoint).build();
        let resource = Resource::builder().with_service_name(service).build();
        exporter.map(|it| SdkTracerProvider::builder().with_resource(resource).with_batch_exporter(it).build())
    });
    let provider = provider.transpose().map_err(|error| format!("DLQW_OTLP_URL: {error}."))?;
    let spans = provider.as_ref().map(|provider| {
        let layer = tracing_opentelemetry::layer().with_tracer(provider.tracer(service));
        let ours = filter_fn(|it| it.is_span() && it.target().starts_with("dlqw"));
        layer.with_location(false).with_threads(false).with_filter(ours)
    });

    // Libraries log URLs, headers and statements when they are verbose.
    let level = config.log_level;
    let targets = Targets::new().with_default(level.min(Level::WARN)).with_target("dlqw", level);
    let lines = fmt::layer().json().flatten_event(true).with_current_span(false).with_span_list(false);
    tracing_subscriber::registry().with(lines.with_writer(std::io::stderr).with_filter(targets)).with(spans).init();
    // A panic's own text can quote the data that caused it.
    std::panic::set_hook(Box::new(|panic| tracing::error!(at = panic.location().map(ToString::to_string), "panic")));
    Ok(provider)
}

/// The `traceparent` of the current span, if traces are on.
pub(crate) fn current_trace() -> Option<String> {
    let mut headers = HashMap::new();
    TraceContextPropagator::new().inject_context(&Span::current().context(), &mut headers);
    headers.remove(TRACE_HEADER)
}

/// Makes a span that has not been entered a child of this `traceparent`.
pub fn continue_trace(span: &Span, parent: Option<&str>) {
    if let Some(parent) = parent {
        let headers = HashMap::from([(TRACE_HEADER.to_owned(), parent.to_owned())]);
        // It fails where traces are off.
        _ = span.set_parent(TraceContextPropagator::new().extract(&headers));
    }
}
