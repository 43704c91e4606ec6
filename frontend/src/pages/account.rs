use dlqw_api::{ChangePassword, Problem, Session};
use leptos::prelude::*;

use super::{tokens::Tokens, users::reach};
use crate::{
    api,
    remote::Task,
    session::{self, Standing},
    ui::*,
};

#[component]
pub fn AccountPage() -> impl IntoView {
    let Session { user, role, connections, sso, .. } = session::current()?;
    let changing = RwSignal::new(false);
    let about = format!("{user}, with the {role} role on {}.", reach(connections.as_deref()));
    let denied = sso.then(|| "You sign in through the identity provider, which has your password.".to_owned());
    Some(view! {
        <PageHeader title="Your account" about=move || about.clone()>
            <Button label="Change your password" icon=Icon::LOCK denied on_press=move || changing.set(true) />
        </PageHeader>
        <Tokens />
        <Dialog title="Change your password" open=changing>
            <PasswordForm />
        </Dialog>
    })
}

#[component]
fn PasswordForm() -> impl IntoView {
    let ([current, password, again], task) = ([(); 3].map(|()| RwSignal::new(String::new())), Task::default());
    let on_submit = move || {
        if password.get() != again.get() {
            return task.fail(Problem::invalid("again", "The two new passwords differ."));
        }
        let change = ChangePassword { current: current.get(), password: password.get() };
        task.run(api::put("/session/password").json(&change).send(), |renewed| {
            toast("Changed your password. Your other sign-ins have ended.");
            session::set(Standing::SignedIn(renewed));
        });
    };
    view! {
        <Form task on_submit>
            <Field
                label="Current password"
                name="current"
                value=current
                kind="password"
                autocomplete="current-password"
                required=true
            />
            <NewPasswordField label="New password" value=password />
            <Field
                label="New password, again"
                name="again"
                value=again
                kind="password"
                autocomplete="new-password"
                required=true
            />
            <div class="actions end">
                <Button label="Change it" look="primary" busy=task.busy />
            </div>
        </Form>
    }
}
