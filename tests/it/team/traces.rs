use dlqw_domain::selection::Selection;
use dlqw_tests::*;
use opentelemetry_proto::tonic::collector::trace::v1::ExportTraceServiceRequest;
use prost::Message;
use serde_json::json;

use super::{CONTENT, SECRET, failure};

#[tokio::test]
async fn a_trace_follows_a_plan_from_request_to_worker_and_holds_no_secret() {
    let collector = Mock::accepting().await;
    let app = App::builder().set("DLQW_OTLP_URL", &collector.url).set("DLQW_LOG", "trace").start().await;
    app.broker.declare_orders(json!({})).await;
    app.broker.fail(ORDERS, [failure("PlantedError", "planted-correlation-id")]).await;
    let selection = Selection { search: Some(CONTENT.into()), ..Selection::default() };
    let plan = app.completed(&app.launch(&app.plan_some(DLQ, selection, full_speed()).await).await).await;
    app.anonymous.login("admin", SECRET).await.refused(401);
    app.server.get(&format!("/api/v1/{SECRET}?search={SECRET}")).await;
    for process in [&app.workers[0], &app.server] {
        process.signal(Signal::SIGTERM);
        process.ended().await;
    }

    let mut spans = Vec::new();
    for request in collector.heard() {
        assert_eq!(request.uri.path(), "/v1/traces");
        let traces = ExportTraceServiceRequest::decode(request.body).unwrap();
        let text = format!("{traces:?}");
        for secret in [SECRET, CONTENT, "PlantedError", "planted-correlation-id", PASSWORD, &app.broker.password] {
            assert!(!text.contains(secret), "{secret} is in {text}");
        }
        spans.extend(traces.resource_spans.into_iter().flat_map(|it| it.scope_spans).flat_map(|it| it.spans));
    }
    let span = |name: &str| spans.iter().find(|span| span.name == name).unwrap_or_else(|| panic!("no {name}"));
    let (request, run) = (span("POST /api/v1/plans/{id}/run"), span("run plan"));
    assert_eq!((&run.trace_id, &run.parent_span_id), (&request.trace_id, &request.span_id));
    assert!([request, run].iter().all(|span| format!("{:?}", span.attributes).contains(plan.id.as_str())));
}
