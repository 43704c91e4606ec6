use dlqw_api::SignIn;
use leptos::prelude::*;

use super::sidebar::Brand;
use crate::{
    api,
    remote::Task,
    session::{self, Standing},
    ui::*,
};

#[component]
pub fn SignInPage(expired: bool) -> impl IntoView {
    document().set_title("Sign in · DLQ Workbench");
    let (user, password, task) = (RwSignal::default(), RwSignal::default(), Task::default());
    let on_submit = move || {
        let sign_in = SignIn { user: user.get(), password: password.get() };
        task.run(api::post("/session").json(&sign_in).send(), |session| session::set(Standing::SignedIn(session)));
    };
    Effect::new(|| focus("input[name=user]"));
    view! {
        <main class="doorstep">
            <div>
                <Brand />
                <section class="card padded">
                    <h1>"Sign in"</h1>
                    {expired
                        .then(|| {
                            view! {
                                <Notice
                                    tone=Tone::Info
                                    text="Your session has ended. Sign in to go on where you were."
                                />
                            }
                        })}
                    <Form task on_submit>
                        <Field label="User" name="user" value=user autocomplete="username" required=true />
                        <Field
                            label="Password"
                            name="password"
                            value=password
                            kind="password"
                            autocomplete="current-password"
                            required=true
                        />
                        <Button label="Sign in" look="primary" busy=task.busy />
                    </Form>
                </section>
            </div>
        </main>
    }
}
