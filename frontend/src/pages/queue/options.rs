use dlqw_domain::{cause::QueueOptions, role::Role};
use leptos::prelude::*;

use crate::{
    api,
    format::{filled, or_blank},
    remote::{Remote, Task},
    session,
    ui::*,
};

#[component]
pub fn OptionsButton(connection: String, queue: String, on_saved: Callback<()>) -> impl IntoView {
    let open = RwSignal::new(false);
    let path = StoredValue::new(format!(
        "/connections/{}/queue-options?queue={}",
        api::segment(&connection),
        api::segment(&queue)
    ));
    let form = move |saved: QueueOptions| {
        let [id_path, key_header] =
            [saved.correlation_id_path, saved.routing_key_header].map(or_blank).map(RwSignal::new);
        let task = Task::default();
        let on_submit = move || {
            let options = QueueOptions {
                correlation_id_path: filled(&id_path.read()),
                routing_key_header: filled(&key_header.read()),
            };
            task.run(api::put(path.get_value()).json(&options).send(), move |_: QueueOptions| {
                on_saved.run(());
                open.set(false);
            });
        };
        view! {
            <Form task on_submit>
                <Field
                    label="Correlation id from the body"
                    name="correlation_id_path"
                    value=id_path
                    placeholder="$order.id"
                    hint="A path, for publishers that do not set the property."
                />
                <Field
                    label="Routing key from a header"
                    name="routing_key_header"
                    value=key_header
                    placeholder="x-original-routing-key"
                    hint="For display only. A replay still uses the real key."
                />
                <div class="actions end">
                    <Button
                        label="Save and read again"
                        look="primary"
                        denied=session::lacks(Role::Operator)
                        busy=task.busy
                    />
                </div>
            </Form>
        }
    };
    view! {
        <Button label="Options" icon=Icon::SLIDERS on_press=move || open.set(true) />
        <Dialog title="How this queue is shown" open>
            {Remote::new(move || api::get(path.get_value())).show(form)}
        </Dialog>
    }
}
