use dlqw_api::{NewUser, User};
use dlqw_domain::role::Role;
use leptos::prelude::*;

use crate::{
    api,
    format::words,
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

#[component]
pub fn UsersPage() -> impl IntoView {
    let (users, adding) = (Remote::<Vec<User>>::new(|| api::get("/users")), RwSignal::new(false));
    let row = |user: User| {
        view! {
            <tr>
                <td>
                    <strong>{user.name}</strong>
                </td>
                <td>
                    {badge(
                        if user.role == Role::Admin { Tone::Info } else { Tone::Neutral },
                        words(user.role.as_str()),
                    )}
                </td>
                <td class="wide muted">{powers(user.role)}</td>
                <td class="number muted">{ago(user.created_at)}</td>
            </tr>
        }
        .into_any()
    };
    let columns = [("Name", ""), ("Role", ""), ("What that means", "wide"), ("Added", "number")];
    view! {
        <PageHeader title="Users" about=|| "Who can sign in, and what they may do.">
            <Button label="Add a user" icon=Icon::PLUS look="primary" on_press=move || adding.set(true) />
        </PageHeader>
        <section class="card">{users.show(move |users| table(&columns, users.into_iter().map(row).collect()))}</section>
        <Dialog title="Add a user" open=adding>
            <AddUser users open=adding />
        </Dialog>
    }
}

#[component]
fn AddUser(users: Remote<Vec<User>>, open: RwSignal<bool>) -> impl IntoView {
    let (name, password, role) = (RwSignal::default(), RwSignal::default(), RwSignal::new(Role::Viewer));
    let task = Task::default();
    let on_submit = move || {
        let user = NewUser { name: name.get(), password: password.get(), role: role.get(), connections: None };
        task.run(api::post("/users").json(&user).send(), move |user: User| {
            toast(format!("Added {}.", user.name));
            users.reload();
            open.set(false);
        });
    };
    view! {
        <Form task on_submit>
            <Field label="Name" name="name" value=name required=true />
            <Field
                label="Password"
                name="password"
                value=password
                kind="password"
                autocomplete="new-password"
                required=true
                hint="At least 12 characters."
            />
            <Select
                label="Role"
                name="role"
                choices=Role::ALL.iter().map(|role| (role.to_string(), words(role.as_str()))).collect()
                value=Signal::derive(move || role.get().to_string())
                on_change=move |chosen: String| role.set(chosen.parse().unwrap_or(Role::Viewer))
            />
            <p class="muted">{move || powers(role.get())}</p>
            <div class="actions end">
                <Button label="Add" look="primary" busy=task.busy />
            </div>
        </Form>
    }
}
