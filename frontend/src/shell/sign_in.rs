use dlqw_api::SignIn;
use leptos::prelude::*;

use super::{sidebar::Brand, sso::SsoButton};
use crate::{
    api,
    remote::Task,
    session::{self, Standing},
    ui::*,
};

pub fn page(remark: Option<(Tone, &'static str)>) -> AnyView {
    view! { <SignInPage remark /> }.into_any()
}

#[component]
fn SignInPage(remark: Option<(Tone, &'static str)>) -> impl IntoView {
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
                    {remark.map(|(tone, text)| view! { <Notice tone text /> })}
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
                    <SsoButton />
                </section>
            </div>
        </main>
    }
}
