//! Whether plans can run at all.

use dlqw_api::{PauseAll, Status};
use dlqw_domain::role::Role;
use leptos::prelude::*;

use crate::{
    api,
    remote::{Remote, Task},
    session,
    ui::*,
};

pub fn provide() {
    provide_context(Remote::<Status>::new(|| api::get("/status")).polled(|_| Some(3000)));
}

fn status() -> Remote<Status> {
    expect_context()
}

pub fn has_trello() -> Memo<bool> {
    let status = status();
    Memo::new(move |_| status.map(|status| status.has_trello) == Some(true))
}

#[component]
pub fn AllPausedNotice() -> impl IntoView {
    let status = status();
    move || {
        let by = status.get()?.all_paused_by?;
        Some(view! {
            <Notice
                tone=Tone::Warning
                title="All plans are paused"
                text=format!("{by} paused them. Nothing is sent until someone resumes them.")
            >
                <PauseAllButton look="small" />
            </Notice>
        })
    }
}

#[component]
pub fn NoWorkerNotice() -> impl IntoView {
    let status = status();
    move || {
        (status.get()?.workers_alive == 0).then(|| {
            view! {
                <Notice
                    tone=Tone::Warning
                    title="No worker is alive"
                    text="Plans wait in line until a dlqw-worker is started."
                />
            }
        })
    }
}

#[component]
pub fn PauseAllButton(#[prop(optional)] look: &'static str) -> impl IntoView {
    let (status, task) = (status(), Task::default());
    task.toast_problems();
    move || {
        let paused = status.get().is_none_or(|status| status.all_paused_by.is_none());
        let (label, icon) = if paused { ("Pause all plans", Icon::PAUSE) } else { ("Resume all plans", Icon::PLAY) };
        let request = move || api::put("/status/paused").json(&PauseAll { paused }).send();
        let on_press = move || task.run(request(), move |_: Status| status.reload());
        let limited = || session::is_limited().then(|| "This concerns every connection; you may use only some.".into());
        view! { <Button label icon look denied=session::lacks(Role::Operator).or_else(limited) busy=task.busy on_press /> }
    }
}
