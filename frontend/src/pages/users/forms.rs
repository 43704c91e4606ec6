use dlqw_api::{Access, Connection, NewUser, ResetPassword, User};
use dlqw_domain::role::Role;
use leptos::prelude::*;
use serde::de::IgnoredAny;

use super::change;
use crate::{
    api,
    format::words,
    pages::connections,
    remote::{Remote, Task},
    ui::*,
};

fn powers(role: Role) -> &'static str {
    match role {
        Role::Viewer => "Inspects queues and reads plans.",
        Role::Operator => "Inspects queues, plans, approves and runs replays, and reads the audit trail.",
        Role::Admin => {
            "Does all that an operator does, manages settings and users, overrides blockers and reveals messages."
        }
    }
}

#[derive(Clone, Copy)]
struct Draft {
    role: RwSignal<Role>,
    is_limited: RwSignal<bool>,
    connections: RwSignal<Vec<String>>,
}

impl Draft {
    fn new(role: Role, connections: Option<Vec<String>>) -> Self {
        Self {
            role: RwSignal::new(role),
            is_limited: RwSignal::new(connections.is_some()),
            connections: RwSignal::new(connections.unwrap_or_default()),
        }
    }

    fn connections(self) -> Option<Vec<String>> {
        (self.is_limited.get() && self.role.get() != Role::Admin).then(|| self.connections.get())
    }
}

#[component]
fn AccessFields(draft: Draft, #[prop(optional)] sso: bool) -> impl IntoView {
    let (role, all) = (draft.role, connections::all());
    let checks = move |list: Vec<Connection>| {
        let choices = list.into_iter().map(|it| (it.name.clone(), it.name)).collect();
        view! { <Checks legend="Connections" choices chosen=draft.connections /> }
    };
    let roles = Role::ALL.iter().filter(|it| !sso || **it == role.get_untracked());
    let choices = roles.map(|role| (role.to_string(), words(role.as_str()))).collect();
    view! {
        <Select
            label="Role"
            name="role"
            choices
            value=Signal::derive(move || role.get().to_string())
            on_change=move |chosen: String| role.set(chosen.parse().unwrap_or(Role::Viewer))
        />
        <p class="muted">
            {move || powers(role.get())}{sso.then_some(" It follows their groups at the identity provider.")}
        </p>
        <div class="form" hidden=move || role.get() == Role::Admin>
            <Check
                label="Only chosen connections"
                name="limited"
                value=draft.is_limited
                hint="They see nothing of the others: no queue, plan or audit entry."
            />
            {move || draft.is_limited.get().then(|| all.show(checks))}
        </div>
    }
}

#[component]
pub fn AddUser(users: Remote<Vec<User>>, open: RwSignal<bool>) -> impl IntoView {
    let (name, password, draft) = (RwSignal::default(), RwSignal::default(), Draft::new(Role::Viewer, None));
    let task = Task::default();
    let on_submit = move || {
        let (role, connections) = (draft.role.get(), draft.connections());
        let user = NewUser { name: name.get(), password: password.get(), role, connections };
        task.run(api::post("/users").json(&user).send(), move |user: User| {
            toast(format!("Added {}.", user.name));
            users.reload();
            open.set(false);
        });
    };
    view! {
        <Form task on_submit>
            <Field label="Name" name="name" value=name required=true />
            <NewPasswordField label="Password" value=password />
            <AccessFields draft />
            <div class="actions end">
                <Button label="Add" look="primary" busy=task.busy />
            </div>
        </Form>
    }
}

#[component]
pub fn EditAccess(user: User, users: Remote<Vec<User>>, open: RwSignal<bool>) -> impl IntoView {
    let User { name, role, connections, disabled, sso, .. } = user;
    let (draft, task) = (Draft::new(role, connections), Task::default());
    let on_submit = move || {
        let access = Access { role: draft.role.get(), connections: draft.connections(), disabled };
        task.run(change(&name, &access).send(), move |_| {
            users.reload();
            open.set(false);
        });
    };
    view! {
        <Form task on_submit>
            <AccessFields draft sso />
            <div class="actions end">
                <Button label="Save" look="primary" busy=task.busy />
            </div>
        </Form>
    }
}

#[component]
pub fn ResetForm(name: String, open: RwSignal<bool>) -> impl IntoView {
    let (password, task) = (RwSignal::default(), Task::default());
    let on_submit = move || {
        let request = api::put(format!("/users/{}/password", api::segment(&name)));
        task.run(request.json(&ResetPassword { password: password.get() }).send(), move |_: IgnoredAny| {
            toast("The password is reset.");
            open.set(false);
        });
    };
    view! {
        <Form task on_submit>
            <NewPasswordField label="New password" value=password />
            <p class="muted">"They are signed out at once, and their tokens are revoked."</p>
            <div class="actions end">
                <Button label="Reset it" look="primary danger" busy=task.busy />
            </div>
        </Form>
    }
}
