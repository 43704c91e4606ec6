mod form;

use dlqw_api::{AlertDelivery, AlertKind, Channel, ChannelFormat, ChannelSettings};
use leptos::prelude::*;

use self::form::ChannelForm;
use crate::{
    api,
    format::{counted, thousands},
    remote::{Remote, Task},
    route::Route,
    ui::*,
};

#[derive(Clone, Copy)]
struct Lists {
    channels: Remote<Vec<Channel>>,
    recent: Remote<Vec<AlertDelivery>>,
}

fn kind_label(kind: AlertKind) -> &'static str {
    match kind {
        AlertKind::Depth => "Too deep",
        AlertKind::Growth => "Growing fast",
        AlertKind::Expiry => "About to lose messages",
        AlertKind::NewCause => "New cause",
        AlertKind::PlanStopped => "Plan stopped",
        AlertKind::ApprovalWaiting => "Approval waiting",
        AlertKind::Test => "Test",
    }
}

fn format_label(format: ChannelFormat) -> &'static str {
    match format {
        ChannelFormat::Webhook => "Signed webhook",
        ChannelFormat::Slack => "Slack",
    }
}

#[component]
pub fn AlertsPage() -> impl IntoView {
    let channels = Remote::new(|| api::get("/alert-channels"));
    let lists = Lists { channels, recent: Remote::new(|| api::get("/alerts")).polled(|_| Some(2000)) };
    let adding = RwSignal::new(false);
    let channel_table = move |all: Vec<Channel>| {
        if all.is_empty() {
            let text = "Add a webhook or a Slack channel, and hear of trouble before anyone opens this console.";
            return view! { <Empty icon=Icon::BELL title="No channels yet" text /> }.into_any();
        }
        let columns = [("Channel", ""), ("When", "wide"), ("For", "wide"), ("Actions", "row-actions")];
        table(&columns, all.into_iter().map(|channel| channel_row(channel, lists)).collect())
    };
    let alert_table = |all: Vec<AlertDelivery>| match all.is_empty() {
        true => view! { <p class="body muted">"No alert has been raised."</p> }.into_any(),
        false => {
            table(&[("Alert", ""), ("Channel", "wide"), ("Delivery", "")], all.into_iter().map(alert_row).collect())
        }
    };
    view! {
        <PageHeader title="Alerts" about=|| "Each is sent once, tried again until it arrives, and holds no payload.">
            <Button label="Add a channel" icon=Icon::PLUS look="primary" on_press=move || adding.set(true) />
        </PageHeader>
        <section class="card channels">{channels.show(channel_table)}</section>
        <Card title="Recent alerts" class="alerts">
            {lists.recent.show(alert_table)}
        </Card>
        <Dialog title="Add a channel" open=adding>
            <ChannelForm saved=None channels open=adding />
        </Dialog>
    }
}

fn channel_row(channel: Channel, Lists { channels, recent }: Lists) -> AnyView {
    let ChannelSettings { name, format, kinds, connection, queue, depth_above, growth_above } =
        channel.settings.clone();
    let (path, host) = (StoredValue::new(format!("/alert-channels/{}", channel.id)), channel.host.clone());
    let (channel, editing, testing) = (StoredValue::new(channel), RwSignal::new(false), Task::default());
    testing.toast_problems();
    let test = move || {
        testing.run(api::post(format!("{}/test", path.get_value())).send(), move |_: AlertDelivery| recent.reload());
    };
    let on_confirm =
        Callback::new(move |task: Task| task.run(api::delete(path.get_value()).send(), move |_| channels.reload()));
    let when = |kind| match (kind, depth_above, growth_above) {
        (AlertKind::Depth, Some(depth), _) => format!("Deeper than {}", thousands(depth)),
        (AlertKind::Growth, _, Some(growth)) => format!("Up by {} in 10 min", thousands(growth)),
        _ => kind_label(kind).into(),
    };
    let kinds = kinds.into_iter().map(|kind| badge(Tone::Neutral, when(kind))).collect_view();
    let scope = format!(
        "{} on {}",
        queue.as_deref().unwrap_or("Every queue"),
        connection.as_deref().unwrap_or("every connection")
    );
    let (title, question) = (format!("Edit {name}"), format!("Delete the channel {name}?"));
    view! {
        <tr>
            <td>
                <strong>{name}</strong>
                <small>{format_label(format)}" at "{host}</small>
            </td>
            <td class="wide">
                <div class="actions">{kinds}</div>
            </td>
            <td class="wide muted">{scope}</td>
            <td class="row-actions">
                <div class="actions end">
                    <Button label="Send a test" look="small" busy=testing.busy on_press=test />
                    <Button label="Edit" look="small" on_press=move || editing.set(true) />
                    <Confirm
                        label="Delete"
                        look="small danger"
                        question
                        consequence="Nothing more is sent to it."
                        denied=None
                        on_confirm
                    />
                </div>
                <Dialog title open=editing>
                    <ChannelForm saved=Some(channel.get_value()) channels open=editing />
                </Dialog>
            </td>
        </tr>
    }
    .into_any()
}

fn alert_row(delivery: AlertDelivery) -> AnyView {
    let AlertDelivery { channel, alert, attempts, delivered_at, next_attempt_at, fault, .. } = delivery;
    let state = match (delivered_at, next_attempt_at, attempts) {
        (Some(_), ..) => badge(Tone::Good, "Delivered"),
        (None, Some(_), 0) => badge(Tone::Info, "Waiting"),
        (None, Some(_), _) => badge(Tone::Warning, "Retrying"),
        (None, None, _) => badge(Tone::Bad, "Given up"),
    };
    let fault = fault.filter(|_| delivered_at.is_none()).map(|fault| {
        let next = next_attempt_at.map(|at| (", the next on ", stamp(at)));
        view! {
            <small>{fault}</small>
            <small>{counted(attempts.into(), "attempt")}{next}</small>
        }
    });
    let queue = alert.connection.zip(alert.queue).map(|(connection, queue)| Route::queue(&connection, &queue));
    let label = kind_label(alert.kind);
    let heading = alert.plan.map(Route::Plan).or(queue).map_or_else(|| label.into_any(), |route| link(&route, label));
    view! {
        <tr>
            <td>
                <strong>{heading}</strong>
                " "
                <span class="muted">{ago(alert.at)}</span>
                <div>{alert.text}</div>
            </td>
            <td class="wide">{channel}</td>
            <td>{state}{fault}</td>
        </tr>
    }
    .into_any()
}
