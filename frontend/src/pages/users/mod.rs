mod forms;

use dlqw_api::{Access, User};
use dlqw_domain::role::Role;
use leptos::prelude::*;

use self::forms::{AddUser, EditAccess, ResetForm};
use crate::{
    api::{self, Request},
    format::words,
    remote::{Remote, Task},
    ui::*,
};

/// Which connections someone may use.
pub fn reach(connections: Option<&[String]>) -> String {
    match connections {
        None => "every connection".into(),
        Some([]) => "no connection".into(),
        Some(names) => names.join(", "),
    }
}

fn change(name: &str, access: &Access) -> Request<User> {
    api::put(format!("/users/{}", api::segment(name))).json(access)
}

#[component]
pub fn UsersPage() -> impl IntoView {
    let (users, adding) = (Remote::<Vec<User>>::new(|| api::get("/users")), RwSignal::new(false));
    let columns = [("Name", ""), ("Role", ""), ("May use", "wide"), ("Added", "wide"), ("Actions", "row-actions")];
    let list = move |list: Vec<User>| table(&columns, list.into_iter().map(|user| row(user, users)).collect());
    view! {
        <PageHeader title="Users" about=|| "Who can sign in, and what they may do. A change holds at once.">
            <Button label="Add a user" icon=Icon::PLUS look="primary" on_press=move || adding.set(true) />
        </PageHeader>
        <section class="card">{users.show(list)}</section>
        <Dialog title="Add a user" open=adding>
            <AddUser users open=adding />
        </Dialog>
    }
}

fn row(user: User, users: Remote<Vec<User>>) -> AnyView {
    let User { name, role, connections, disabled, sso, created_at } = user.clone();
    let (user, editing, resetting) = (StoredValue::new(user), RwSignal::new(false), RwSignal::new(false));
    let on_confirm = Callback::new(move |task: Task| {
        let User { name, role, connections, .. } = user.get_value();
        task.run(change(&name, &Access { role, connections, disabled: !disabled }).send(), move |_| users.reload());
    });
    let (label, look, consequence) = match disabled {
        true => ("Enable", "small", "They can sign in again. Their old tokens stay revoked."),
        false => ("Disable", "small danger", "They are signed out at once, and their tokens are revoked."),
    };
    let (access_title, reset_title) = (format!("Access of {name}"), format!("A new password for {name}"));
    let question = format!("{label} {name}?");
    view! {
        <tr>
            <td>
                <strong>{name}</strong>
                " "
                {disabled.then(|| badge(Tone::Warning, "Disabled"))}
                {sso.then(|| view! { <small>"Single sign-on"</small> })}
            </td>
            <td>{badge(if role == Role::Admin { Tone::Info } else { Tone::Neutral }, words(role.as_str()))}</td>
            <td class="wide" class:muted=connections.is_none()>
                {reach(connections.as_deref())}
            </td>
            <td class="wide muted">{ago(created_at)}</td>
            <td class="row-actions">
                <div class="actions end">
                    <Button label="Change access" look="small" on_press=move || editing.set(true) />
                    <Button
                        label="Reset password"
                        look="small"
                        denied=sso.then(|| "The identity provider has their password.".to_owned())
                        on_press=move || resetting.set(true)
                    />
                    <Confirm label look question consequence denied=None on_confirm />
                </div>
                <Dialog title=access_title open=editing>
                    <EditAccess user=user.get_value() users open=editing />
                </Dialog>
                <Dialog title=reset_title open=resetting>
                    <ResetForm name=user.get_value().name open=resetting />
                </Dialog>
            </td>
        </tr>
    }
    .into_any()
}
