use dlqw_api::{AlertKind, Channel, ChannelFormat, ChannelInput, ChannelSettings, Connection};
use leptos::prelude::*;

use super::{format_label, kind_label};
use crate::{
    api::{self, Answer},
    format::{filled, optional_number, or_blank},
    pages::connections,
    remote::{Remote, Task},
    ui::*,
};

/// A new channel starts with the kinds that need no threshold.
fn usual() -> ChannelSettings {
    use AlertKind::*;
    ChannelSettings {
        name: String::new(),
        format: ChannelFormat::Slack,
        kinds: vec![Expiry, NewCause, PlanStopped, ApprovalWaiting],
        connection: None,
        queue: None,
        depth_above: None,
        growth_above: None,
    }
}

#[component]
pub fn ChannelForm(saved: Option<Channel>, channels: Remote<Vec<Channel>>, open: RwSignal<bool>) -> impl IntoView {
    let (id, settings) = saved.map(|saved| (saved.id, saved.settings)).unzip();
    let (is_new, settings) = (id.is_none(), settings.unwrap_or_else(usual));
    let [name, format, url, connection, queue, depth, growth] = [
        settings.name,
        settings.format.to_string(),
        String::new(),
        or_blank(settings.connection),
        or_blank(settings.queue),
        or_blank(settings.depth_above),
        or_blank(settings.growth_above),
    ]
    .map(RwSignal::new);
    let kinds = RwSignal::new(settings.kinds.iter().map(ToString::to_string).collect::<Vec<_>>());
    let (id, task, secret) = (StoredValue::new(id), Task::default(), RwSignal::new(None));
    let has = move |kind: AlertKind| kinds.read().contains(&kind.to_string());
    let input = move || -> Answer<ChannelInput> {
        let threshold = |kind, field, typed: RwSignal<String>| match has(kind) {
            true => optional_number(field, &typed.read()),
            false => Ok(None),
        };
        let settings = ChannelSettings {
            name: name.read().trim().into(),
            format: format.read().parse().unwrap_or(ChannelFormat::Webhook),
            kinds: AlertKind::ALL.iter().copied().filter(|kind| has(*kind)).collect(),
            connection: filled(&connection.read()),
            queue: filled(&queue.read()),
            depth_above: threshold(AlertKind::Depth, "depth_above", depth)?,
            growth_above: threshold(AlertKind::Growth, "growth_above", growth)?,
        };
        Ok(ChannelInput { settings, url: filled(&url.read()) })
    };
    let on_submit = move || {
        let input = input();
        let request =
            id.get_value().map_or_else(|| api::post("/alert-channels"), |id| api::put(format!("/alert-channels/{id}")));
        task.run(async move { request.json(&input?).send().await }, move |channel: Channel| {
            channels.reload();
            match channel.signing_secret.filter(|_| is_new) {
                Some(new) => secret.set(Some(new)),
                None => open.set(false),
            }
        });
    };
    let scope = move |all: Vec<Connection>| {
        let named = all.into_iter().map(|it| (it.name.clone(), it.name));
        let choices = std::iter::once((String::new(), "Every connection".into())).chain(named).collect();
        view! {
            <Select
                label="Connection"
                name="connection"
                choices
                value=connection
                on_change=move |name: String| connection.set(name)
            />
        }
    };
    let form = move || {
        let offered = AlertKind::ALL.iter().filter(|kind| **kind != AlertKind::Test);
        let choices = offered.map(|kind| (kind.to_string(), kind_label(*kind).into())).collect();
        view! {
            <Form task on_submit>
                <div class="pair">
                    <Field label="Name" name="name" value=name placeholder="on-call" required=true />
                    <Select
                        label="Format"
                        name="format"
                        choices=ChannelFormat::ALL.iter().map(|it| (it.to_string(), format_label(*it).into())).collect()
                        value=format
                        on_change=move |chosen: String| format.set(chosen)
                    />
                </div>
                <Field
                    label="URL"
                    name="url"
                    value=url
                    required=is_new
                    placeholder=if is_new { "https://" } else { "Saved; type to replace it" }
                    hint="It is stored encrypted, and never shown again."
                />
                <Checks legend="Alert when" choices chosen=kinds />
                <div class="pair" hidden=move || !has(AlertKind::Depth) && !has(AlertKind::Growth)>
                    <div hidden=move || !has(AlertKind::Depth)>
                        <Field label="Too deep above" name="depth_above" value=depth hint="Messages in one queue." />
                    </div>
                    <div hidden=move || !has(AlertKind::Growth)>
                        <Field label="Growing fast above" name="growth_above" value=growth hint="New messages in 10 minutes." />
                    </div>
                </div>
                <div class="pair">
                    {connections::all().show(scope)}
                    <Field label="Queue" name="queue" value=queue placeholder="Every dead-letter queue" />
                </div>
                <div class="actions end">
                    <Button label="Save" look="primary" busy=task.busy />
                </div>
            </Form>
        }
    };
    move || match secret.get() {
        None => form().into_any(),
        Some(secret) => {
            view! { <ShownOnce secret what="signing secret" text="The receiver checks each signature with it." /> }
                .into_any()
        }
    }
}
