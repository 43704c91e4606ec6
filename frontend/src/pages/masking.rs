use std::time::Duration;

use dlqw_api::{MaskPreview, MaskSample};
use dlqw_domain::mask::MaskRules;
use leptos::prelude::*;

use crate::{
    api,
    format::lines,
    remote::{Remote, Task},
    ui::*,
};

const SAMPLE: &str = r#"{
  "order_id": "ORD-104233",
  "customer": { "name": "A. Customer" },
  "contact": "customer@example.com",
  "note": "paid with 4111 1111 1111 1111",
  "api_token": "not-a-real-token"
}"#;

#[component]
pub fn MaskingPage() -> impl IntoView {
    view! {
        <PageHeader
            title="Masking"
            about=|| {
                "Passwords, tokens, card numbers, IBANs and e-mail addresses are masked before anything is searched or shown. Add to that, or make exceptions."
            }
        />
        {Remote::new(|| api::get("/masking")).show(|saved| view! { <Editor saved /> })}
    }
}

#[component]
fn Editor(saved: MaskRules) -> impl IntoView {
    let [mask_keys, mask_paths, exempt_keys, exempt_paths] =
        [saved.mask_keys, saved.mask_paths, saved.exempt_keys, saved.exempt_paths]
            .map(|rules| RwSignal::new(rules.join("\n")));
    let rules = move || MaskRules {
        mask_keys: lines(&mask_keys.read()),
        mask_paths: lines(&mask_paths.read()),
        exempt_keys: lines(&exempt_keys.read()),
        exempt_paths: lines(&exempt_paths.read()),
    };
    let (sample, task) = (RwSignal::new(SAMPLE.to_owned()), Task::default());
    let typed = move || MaskSample { rules: rules(), sample: sample.get() };
    let settled = RwSignal::new(untrack(typed));
    let mut settle = debounce(Duration::from_millis(250), move |sample| settled.set(sample));
    Effect::new(move || settle(typed()));
    let preview = Remote::<MaskPreview>::new(move || api::post("/masking/preview").json(&*settled.read()));
    let on_submit =
        move || task.run(api::put("/masking").json(&rules()).send(), |_: MaskRules| toast("Saved the masking rules."));
    view! {
        <div class="halves">
            <Card title="Rules">
                <Form task on_submit>
                    <Field
                        label="Also mask these keys"
                        name="mask_keys"
                        value=mask_keys
                        rows=3
                        placeholder="Such as date_of_birth"
                        hint="One a line. Case and separators do not matter."
                    />
                    <Field
                        label="Also mask these paths"
                        name="mask_paths"
                        value=mask_paths
                        rows=3
                        placeholder="Such as $customer.name"
                        hint="From the root of the body."
                    />
                    <Field
                        label="Never mask these keys"
                        name="exempt_keys"
                        value=exempt_keys
                        rows=3
                        placeholder="Such as page_token"
                    />
                    <Field
                        label="Never mask these paths"
                        name="exempt_paths"
                        value=exempt_paths
                        rows=3
                        placeholder="Such as $sender.email"
                    />
                    <div class="actions">
                        <Button label="Save" look="primary" busy=task.busy />
                        <small>"Open queues must then be read again."</small>
                    </div>
                </Form>
            </Card>
            <Card title="Preview">
                <div class="form">
                    <Field label="A sample body" name="sample" value=sample rows=8 hint="It is not stored." />
                    <div class="field">
                        <span class="label">"As users would see it"</span>
                        {preview.show(|preview| json_tree(&preview.masked))}
                    </div>
                </div>
            </Card>
        </div>
    }
}
