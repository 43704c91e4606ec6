use dlqw_api::{Connection, ConnectionInput, ConnectionTest, EndpointTest, Stage};
use leptos::prelude::*;

use super::service_bus::{ServiceBusDraft, ServiceBusFields};
use crate::{
    api::{self, Answer},
    format::{filled, lines, optional_number, or_blank},
    remote::Task,
    route::{self, Route},
    ui::*,
};

const KINDS: [(&str, &str); 2] = [("rabbitmq", "RabbitMQ"), ("service_bus", "Azure Service Bus")];

#[derive(Clone, Copy)]
struct Draft {
    name: RwSignal<String>,
    is_service_bus: RwSignal<bool>,
    service_bus: ServiceBusDraft,
    amqp_urls: RwSignal<String>,
    management_urls: RwSignal<String>,
    username: RwSignal<String>,
    password: RwSignal<String>,
    management_username: RwSignal<String>,
    management_password: RwSignal<String>,
    ca_certificate: RwSignal<String>,
    read_only: RwSignal<bool>,
    second_approver_above: RwSignal<String>,
}

impl Draft {
    fn of(saved: Connection) -> Self {
        Self {
            name: RwSignal::new(saved.name),
            is_service_bus: RwSignal::new(saved.service_bus.is_some()),
            service_bus: ServiceBusDraft::of(saved.service_bus.unwrap_or_default()),
            amqp_urls: RwSignal::new(saved.amqp_urls.join("\n")),
            management_urls: RwSignal::new(saved.management_urls.join("\n")),
            username: RwSignal::new(saved.username),
            password: RwSignal::default(),
            management_username: RwSignal::new(or_blank(saved.management_username)),
            management_password: RwSignal::default(),
            ca_certificate: RwSignal::new(or_blank(saved.ca_certificate)),
            read_only: RwSignal::new(saved.read_only),
            second_approver_above: RwSignal::new(or_blank(saved.second_approver_above)),
        }
    }

    /// What was typed for one broker must not be sent, unseen, to the other.
    fn switch(self, to_service_bus: bool) {
        self.is_service_bus.set(to_service_bus);
        let logins = [self.username, self.password, self.management_username, self.management_password];
        logins.into_iter().chain([self.management_urls]).for_each(|field| field.set(String::new()));
    }

    fn input(self) -> Answer<ConnectionInput> {
        let secret = |field: RwSignal<String>| Some(field.get()).filter(|secret| !secret.is_empty());
        let service_bus = self.is_service_bus.get().then(|| self.service_bus.settings());
        let has_secret = service_bus.as_ref().is_none_or(|settings| settings.identity.has_secret());
        let connection = Connection {
            name: self.name.read().trim().into(),
            amqp_urls: if service_bus.is_some() { Vec::new() } else { lines(&self.amqp_urls.read()) },
            service_bus,
            management_urls: lines(&self.management_urls.read()),
            username: self.username.read().trim().into(),
            management_username: filled(&self.management_username.read()),
            ca_certificate: Some(self.ca_certificate.get()).filter(|pem| !pem.trim().is_empty()),
            read_only: self.read_only.get(),
            second_approver_above: optional_number("second_approver_above", &self.second_approver_above.read())?,
        };
        Ok(ConnectionInput {
            connection,
            password: secret(self.password).filter(|_| has_secret),
            management_password: secret(self.management_password),
        })
    }
}

#[component]
pub fn ConnectionForm(saved: Option<Connection>) -> impl IntoView {
    let is_new = saved.is_none();
    let draft = Draft::of(saved.unwrap_or_default());
    let (task, tested) = (Task::default(), RwSignal::new(None::<ConnectionTest>));
    // A result says nothing about settings that have changed since.
    Effect::watch(move || _ = draft.input(), move |_, _, _| tested.set(None), false);

    let test = move || {
        let input = draft.input();
        tested.set(None);
        task.run(async move { api::post("/connection-tests").json(&input?).send().await }, move |test| {
            tested.set(Some(test))
        });
    };
    let on_submit = move || {
        let input = draft.input();
        let request = if is_new {
            api::post("/connections")
        } else {
            api::put(format!("/connections/{}", api::segment(&draft.name.read())))
        };
        task.run(async move { request.json(&input?).send().await }, move |saved: Connection| {
            toast(format!("Saved the connection {}.", saved.name));
            route::go(if is_new { &Route::Overview } else { &Route::Connections });
        });
    };
    view! {
        <section class="card padded narrow">
            <Form task on_submit>
                <fieldset>
                    <legend>"Broker"</legend>
                    <Field
                        label="Name"
                        name="name"
                        value=draft.name
                        placeholder="production"
                        required=true
                        readonly=!is_new
                        hint="Letters, digits, dots, dashes and underscores. It cannot be changed later."
                    />
                    <div hidden=!is_new>
                        <Select
                            label="Kind"
                            name="kind"
                            choices=KINDS.map(|(value, label)| (value.into(), label.into())).into()
                            value=Signal::derive(move || KINDS[usize::from(draft.is_service_bus.get())].0.to_owned())
                            on_change=move |kind: String| draft.switch(kind == KINDS[1].0)
                        />
                    </div>
                    {move || match draft.is_service_bus.get() {
                        true => {
                            view! { <ServiceBusFields draft=draft.service_bus secret=draft.password is_new /> }.into_any()
                        }
                        false => view! { <RabbitMqFields draft is_new /> }.into_any(),
                    }}
                </fieldset>
                <fieldset>
                    <legend>"Safeguards"</legend>
                    <Check
                        label="Read-only"
                        name="read_only"
                        value=draft.read_only
                        hint="Nothing is ever published through this connection."
                    />
                    <Field
                        label="Require a second approver above"
                        name="second_approver_above"
                        value=draft.second_approver_above
                        placeholder="Never"
                        hint="A number of messages. With 0, every plan needs a second person."
                    />
                </fieldset>
                <fieldset>
                    <legend>"Only where needed"</legend>
                    {move || {
                        draft
                            .is_service_bus
                            .get()
                            .then(|| {
                                view! {
                                    <Field
                                        label="Management URL of the emulator"
                                        name="management_urls"
                                        value=draft.management_urls
                                        placeholder="http://localhost:5300"
                                    />
                                }
                            })
                    }}
                    <div class="pair" hidden=move || draft.is_service_bus.get()>
                        <Field
                            label="Management user"
                            name="management_username"
                            value=draft.management_username
                            placeholder="The same as above"
                        />
                        <Field
                            label="Management password"
                            name="management_password"
                            value=draft.management_password
                            kind="password"
                            autocomplete="new-password"
                        />
                    </div>
                    <Field
                        label="Private certificate authority"
                        name="ca_certificate"
                        value=draft.ca_certificate
                        rows=2
                        placeholder="-----BEGIN CERTIFICATE-----"
                        hint="In PEM. It is trusted in place of the system's authorities."
                    />
                </fieldset>
                {move || tested.get().map(|test| test.endpoints.into_iter().map(endpoint).collect_view())}
                <div class="actions end">
                    <Button label="Test" busy=task.busy on_press=test />
                    <Button label="Save" look="primary" busy=task.busy />
                </div>
            </Form>
        </section>
    }
}

#[component]
fn RabbitMqFields(draft: Draft, is_new: bool) -> impl IntoView {
    let password_hint = if is_new { "" } else { "Leave it empty to keep it, unless you change a host or the login." };
    view! {
        <Field
            label="AMQP URLs"
            name="amqp_urls"
            value=draft.amqp_urls
            rows=2
            required=true
            placeholder="amqps://rabbit.example.com/vhost"
            hint="One line for each node."
        />
        <Field
            label="Management API URLs"
            name="management_urls"
            value=draft.management_urls
            rows=2
            placeholder="https://rabbit.example.com:15671"
            hint="Needed to find queues, and to know that reading one is safe."
        />
        <div class="pair">
            <Field label="User" name="username" value=draft.username />
            <Field
                label="Password"
                name="password"
                value=draft.password
                kind="password"
                autocomplete="new-password"
                hint=password_hint
            />
        </div>
    }
}

fn endpoint(test: EndpointTest) -> AnyView {
    let (tone, verdict) = match test.failed_at {
        None => (Tone::Good, "works"),
        Some(Stage::Dns) => (Tone::Bad, "failed at DNS"),
        Some(Stage::Tcp) => (Tone::Bad, "failed to connect"),
        Some(Stage::Tls) => (Tone::Bad, "failed at TLS"),
        Some(Stage::Protocol) => (Tone::Bad, "speaks another protocol"),
        Some(Stage::Login) => (Tone::Bad, "failed at login"),
        Some(Stage::Vhost) => (Tone::Bad, "failed at the vhost"),
        Some(Stage::Permission) => (Tone::Bad, "lacks a permission"),
    };
    view! { <Notice tone title=format!("{} {verdict}", test.url) text=test.message /> }.into_any()
}
