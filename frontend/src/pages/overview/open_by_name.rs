use leptos::prelude::*;

use crate::{
    format::filled,
    pages::connections::QueueFields,
    remote::Task,
    route::{self, Route},
    ui::*,
};

#[component]
pub fn OpenByName() -> impl IntoView {
    let (open, connection, queue) = (RwSignal::new(false), RwSignal::new(String::new()), RwSignal::new(String::new()));
    let on_submit = move || {
        if let Some(queue) = filled(&queue.read()) {
            route::go(&Route::queue(&connection.read(), &queue));
        }
    };
    view! {
        <Button label="Open another queue" on_press=move || open.set(true) />
        <Dialog title="Open a queue by its name" open>
            <Form task=Task::default() on_submit>
                <QueueFields connection queue any_queue=true />
                <p class="muted">"Its messages may be held back from consumers while they are read."</p>
                <div class="actions end">
                    <Button label="Open" look="primary" />
                </div>
            </Form>
        </Dialog>
    }
}
