mod form;
mod service_bus;

use dlqw_api::{Connection, Discovery, QueueRole};
use dlqw_domain::role::Role;
use leptos::prelude::*;

use self::form::ConnectionForm;
use crate::{
    api,
    format::{filled, thousands},
    remote::{Remote, Task},
    route::{self, Route},
    session,
    ui::*,
};

pub fn all() -> Remote<Vec<Connection>> {
    Remote::new(|| api::get("/connections"))
}

fn discover(connection: &str) -> api::Request<Discovery> {
    api::get(format!("/connections/{}/queues", api::segment(connection)))
}

pub fn queues(connection: &Connection) -> Remote<Discovery> {
    let name = connection.name.clone();
    Remote::new(move || discover(&name))
}

/// The form fields that name a dead-letter queue.
#[component]
pub fn QueueFields(
    connection: RwSignal<String>,
    queue: RwSignal<String>,
    /// Working queues are suggested too.
    #[prop(optional)]
    any_queue: bool,
) -> impl IntoView {
    let label = if any_queue { "Queue" } else { "Dead-letter queue" };
    let discovery = Remote::when(move || filled(&connection.read()).map(|name| discover(&name)));
    let suggestions = Signal::derive(move || {
        let queues = discovery.get().into_iter().flat_map(|found| found.queues);
        queues.filter(|queue| any_queue || queue.role == QueueRole::DeadLetter).map(|queue| queue.name).collect()
    });
    let select = move |list: Vec<Connection>| {
        connection.set(list.first().map(|first| first.name.clone()).unwrap_or_default());
        let choices = list.into_iter().map(|it| (it.name.clone(), it.name)).collect();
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
    view! {
        <div class="pair">
            {all().show(select)}<Field label name="queue" value=queue suggestions required=true />
        </div>
    }
}

#[component]
pub fn AddConnectionButton() -> impl IntoView {
    let on_press = || route::go(&Route::NewConnection);
    view! { <Button label="Add a connection" icon=Icon::PLUS look="primary" denied=session::lacks(Role::Admin) on_press /> }
}

#[component]
pub fn ConnectionsPage() -> impl IntoView {
    let connections = all();
    let list = move |list: Vec<Connection>| {
        if list.is_empty() {
            return view! {
                <Empty
                    icon=Icon::PLUG
                    title="No connections yet"
                    text="A connection is a RabbitMQ vhost or a Service Bus namespace, and a login to it."
                />
            }
            .into_any();
        }
        let columns = [("Name", ""), ("Broker", ""), ("Safeguards", "wide"), ("Actions", "row-actions")];
        table(&columns, list.into_iter().map(|connection| row(connection, connections)).collect())
    };
    view! {
        <PageHeader
            title="Connections"
            about=|| "Brokers and their logins. Passwords are stored encrypted and never shown."
        >
            <AddConnectionButton />
        </PageHeader>
        <section class="card">{connections.show(list)}</section>
    }
}

fn row(connection: Connection, connections: Remote<Vec<Connection>>) -> AnyView {
    let name = connection.name;
    let (edit, path) = (Route::EditConnection(name.clone()), format!("/connections/{}", api::segment(&name)));
    let on_confirm =
        Callback::new(move |task: Task| task.run(api::delete(path.clone()).send(), move |_| connections.reload()));
    let second_person = connection.second_approver_above.map(|above| match above {
        0 => "Second approver".to_owned(),
        _ => format!("Second approver above {}", thousands(above.into())),
    });
    let is_unmanaged = connection.management_urls.is_empty() && connection.service_bus.is_none();
    let unguarded = !connection.read_only && second_person.is_none();
    let (addresses, login) = match connection.service_bus {
        Some(bus) => (vec![bus.namespace], format!("Service Bus · {}", service_bus::identity_label(bus.identity))),
        None => (connection.amqp_urls, format!("RabbitMQ · as {}", connection.username)),
    };
    view! {
        <tr>
            <td>
                <strong>{name.clone()}</strong>
            </td>
            <td>
                {addresses
                    .into_iter()
                    .map(|url| {
                        view! {
                            <div>
                                <code>{url}</code>
                            </div>
                        }
                    })
                    .collect_view()} <small>{login}</small>
            </td>
            <td class="wide">
                <div class="actions">
                    {unguarded.then(|| view! { <span class="muted">"None"</span> })}
                    {connection.read_only.then(|| badge(Tone::Neutral, "Read-only"))}
                    {second_person.map(|text| badge(Tone::Info, text))}
                    {is_unmanaged.then(|| badge(Tone::Warning, "No management API"))}
                </div>
            </td>
            <td class="row-actions">
                <div class="actions end">
                    <Button
                        label="Edit"
                        look="small"
                        denied=session::lacks(Role::Admin)
                        on_press=move || route::go(&edit)
                    />
                    <Confirm
                        label="Delete"
                        look="small danger"
                        question=format!("Delete the connection {name}?")
                        consequence="Its saved login is forgotten. Nothing on the broker changes, and the audit trail stays."
                        denied=session::lacks(Role::Admin)
                        on_confirm
                    />
                </div>
            </td>
        </tr>
    }
    .into_any()
}

#[component]
pub fn NewConnectionPage() -> impl IntoView {
    view! {
        <PageHeader title="Add a connection" parent=("Connections", Route::Connections) />
        <ConnectionForm saved=None />
    }
}

#[component]
pub fn EditConnectionPage(name: String) -> impl IntoView {
    let title = format!("Edit {name}");
    let form = move |list: Vec<Connection>| match list.into_iter().find(|connection| connection.name == name) {
        Some(saved) => view! { <ConnectionForm saved=Some(saved) /> }.into_any(),
        None => {
            view! { <Empty icon=Icon::PLUG title="No such connection" text="It may have been deleted." /> }.into_any()
        }
    };
    view! {
        <PageHeader title parent=("Connections", Route::Connections) />
        {all().show(form)}
    }
}
