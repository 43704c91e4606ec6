//! The part of the connection form that is Azure's.

use dlqw_api::{Identity, ServiceBusSettings};
use leptos::prelude::*;

use crate::{
    format::{filled, or_blank},
    ui::*,
};

#[derive(Clone, Copy)]
pub struct ServiceBusDraft {
    /// With what the server read from a connection string, which goes back unchanged.
    saved: StoredValue<ServiceBusSettings>,
    identity: RwSignal<Identity>,
    namespace: RwSignal<String>,
    tenant_id: RwSignal<String>,
    client_id: RwSignal<String>,
}

impl ServiceBusDraft {
    pub fn of(saved: ServiceBusSettings) -> Self {
        Self {
            identity: RwSignal::new(saved.identity),
            namespace: RwSignal::new(saved.namespace.clone()),
            tenant_id: RwSignal::new(or_blank(saved.tenant_id.as_ref())),
            client_id: RwSignal::new(or_blank(saved.client_id.as_ref())),
            saved: StoredValue::new(saved),
        }
    }

    pub fn settings(self) -> ServiceBusSettings {
        let identity = self.identity.get();
        let kept = Some(self.saved.get_value()).filter(|saved| saved.identity == identity).unwrap_or_default();
        if identity == Identity::ConnectionString {
            return kept;
        }
        ServiceBusSettings {
            identity,
            namespace: self.namespace.read().trim().into(),
            tenant_id: filled(&self.tenant_id.read()).filter(|_| identity == Identity::ClientSecret),
            client_id: filled(&self.client_id.read()).filter(|_| takes_client_id(identity)),
            ..kept
        }
    }
}

fn takes_client_id(identity: Identity) -> bool {
    matches!(identity, Identity::ClientSecret | Identity::Managed)
}

pub fn identity_label(identity: Identity) -> &'static str {
    match identity {
        Identity::ConnectionString => "Connection string",
        Identity::ClientSecret => "Entra app with a secret",
        Identity::Managed => "Managed identity",
        Identity::Workload => "Workload identity",
        Identity::AzureCli => "Azure CLI sign-in",
    }
}

#[component]
pub fn ServiceBusFields(draft: ServiceBusDraft, secret: RwSignal<String>, is_new: bool) -> impl IntoView {
    let fields = move || {
        let identity = draft.identity.get();
        let (is_string, is_app) = (identity == Identity::ConnectionString, identity == Identity::ClientSecret);
        let namespace = (!is_string).then(|| {
            view! {
                <Field
                    label="Namespace"
                    name="namespace"
                    value=draft.namespace
                    placeholder="shop.servicebus.windows.net"
                    required=true
                />
            }
        });
        let tenant =
            is_app.then(|| view! { <Field label="Tenant id" name="tenant_id" value=draft.tenant_id required=true /> });
        let client = takes_client_id(identity).then(|| {
            let placeholder = if is_app { "" } else { "Only for a user-assigned identity" };
            view! { <Field label="Client id" name="client_id" value=draft.client_id placeholder required=is_app /> }
        });
        let secret = identity.has_secret().then(|| {
            view! {
                <Field
                    label=if is_string { "Connection string" } else { "Client secret" }
                    name="password"
                    value=secret
                    kind="password"
                    autocomplete="new-password"
                    placeholder=if is_string && is_new { "Endpoint=sb://…" } else { "" }
                    required=is_new
                    hint=if is_new { "It is stored encrypted, and never shown again." } else { "Leave it empty to keep it." }
                />
            }
        });
        (namespace, tenant, client, secret)
    };
    let choose = move |chosen: String| {
        draft.identity.set(chosen.parse().unwrap_or_default());
        secret.set(String::new());
    };
    view! {
        <Select
            label="Sign in with"
            name="identity"
            choices=Identity::ALL.iter().map(|it| (it.to_string(), identity_label(*it).into())).collect()
            value=Signal::derive(move || draft.identity.get().to_string())
            on_change=choose
        />
        {fields}
    }
}
