use dlqw_api::{NewRule, Rule, RulePreview};
use dlqw_domain::rule::RuleSettings;
use leptos::prelude::*;

use crate::{
    api::{self, Answer},
    format::{filled, messages, optional_number, thousands},
    pages::{connections::QueueFields, vault::reason_label},
    remote::Task,
    route::{self, Route},
    ui::*,
};

/// A rule acts without approval, so it can be added only once its effect has been shown.
#[component]
pub fn NewRulePage() -> impl IntoView {
    let usual = RuleSettings::default();
    let [connection, queue, exchange, pause_queue, skip_header, filter] =
        [(); 6].map(|()| RwSignal::new(String::new()));
    let [retries, backoff, pause_above] =
        [usual.retries, usual.backoff_seconds, usual.pause_above].map(|it| RwSignal::new(it.to_string()));
    let (id_path, require_json) = (RwSignal::new(usual.id_path), RwSignal::new(usual.require_json));
    let rule = move || -> Answer<NewRule> {
        let usual = RuleSettings::default();
        let settings = RuleSettings {
            retries: optional_number("retries", &retries.read())?.unwrap_or(usual.retries),
            backoff_seconds: optional_number("backoff_seconds", &backoff.read())?.unwrap_or(usual.backoff_seconds),
            exchange: filled(&exchange.read()),
            pause_queue: filled(&pause_queue.read()),
            pause_above: optional_number("pause_above", &pause_above.read())?.unwrap_or(usual.pause_above),
            require_json: require_json.get(),
            skip_header: filled(&skip_header.read()),
            filter: filled(&filter.read()),
            id_path: filled(&id_path.read()).unwrap_or(usual.id_path),
        };
        Ok(NewRule { connection: connection.get(), queue: queue.read().trim().into(), settings })
    };
    let typed = move || rule().ok().map(|rule| (rule.connection, rule.queue, rule.settings));
    let (task, previewed) = (Task::default(), RwSignal::new(None));
    let preview = move || previewed.get().filter(|(of, _)| *of == typed()).map(|(_, preview)| preview);
    let on_submit = move || {
        let (rule, of) = (rule(), typed());
        task.run(async move { api::post("/rules/preview").json(&rule?).send().await }, move |preview: RulePreview| {
            previewed.set(Some((of, preview)))
        });
    };
    let add = move || {
        let rule = rule();
        task.run(async move { api::post("/rules").json(&rule?).send().await }, |_: Rule| route::go(&Route::Rules));
    };
    let denied = Signal::derive(move || preview().is_none().then(|| "Preview the rule first.".to_owned()));
    view! {
        <PageHeader title="Add a rule" parent=("Rules", Route::Rules) />
        <section class="card padded narrow">
            <Form task on_submit>
                <fieldset>
                    <legend>"Retry"</legend>
                    <QueueFields connection queue />
                    <div class="pair">
                        <Field
                            label="Retries for each message"
                            name="retries"
                            value=retries
                            hint="0 parks everything."
                        />
                        <Field
                            label="Seconds before the first"
                            name="backoff_seconds"
                            value=backoff
                            hint="The wait doubles each time."
                        />
                        <Field
                            label="Send to an exchange"
                            name="exchange"
                            value=exchange
                            placeholder="No, each to its origin"
                        />
                        <Field
                            label="Id field"
                            name="id_path"
                            value=id_path
                            hint="Counts attempts where there is no message id."
                        />
                        <Field
                            label="Wait while this queue"
                            name="pause_queue"
                            value=pause_queue
                            placeholder="Never wait"
                        />
                        <Field label="holds more than" name="pause_above" value=pause_above />
                    </div>
                </fieldset>
                <fieldset>
                    <legend>"Park without a retry"</legend>
                    <Field
                        label="What this search does not match"
                        name="filter"
                        value=filter
                        placeholder="Such as error ~ timeout"
                    />
                    <Field label="What has this header" name="skip_header" value=skip_header />
                    <Check
                        label="Invalid JSON"
                        name="require_json"
                        value=require_json
                        hint="A body that cannot be parsed will only fail again."
                    />
                </fieldset>
                {move || preview().map(effect)}
                <div class="actions end">
                    <Button label="Preview" busy=task.busy />
                    <Button label="Add the rule" look="primary" denied on_press=add />
                </div>
            </Form>
        </section>
    }
}

fn effect(preview: RulePreview) -> AnyView {
    let mut lines = vec![("Retried".to_owned(), preview.retried)];
    lines
        .extend(preview.parked.iter().map(|parked| (format!("Parked: {}", reason_label(parked.reason)), parked.count)));
    lines.extend((preview.planned > 0).then(|| ("Left to an active plan".into(), preview.planned)));
    let extent = match preview.read < preview.depth {
        true => format!("The first {} of {}", thousands(preview.read), messages(preview.depth)),
        false => messages(preview.read),
    };
    let line = |(what, count): (String, u64)| {
        view! {
            <li>
                <span>{what}</span>
                <b>{thousands(count)}</b>
            </li>
        }
    };
    view! {
        <Notice
            tone=Tone::Info
            title="What it would do now"
            text=format!("{extent} in the queue would go like this. It starts on them as soon as it is added.")
        />
        <ul class="tally">{lines.into_iter().map(line).collect_view()}</ul>
    }
    .into_any()
}
