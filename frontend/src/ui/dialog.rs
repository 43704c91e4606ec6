use leptos::{html, prelude::*};

use super::{Button, Form, Icon, give_focus_back_on_cleanup};
use crate::remote::Task;

/// A modal dialog. Its content is built anew each time that it opens.
#[component]
pub fn Dialog(#[prop(into)] title: String, open: RwSignal<bool>, children: ChildrenFn) -> impl IntoView {
    move || {
        let (title, children) = (title.clone(), children.clone());
        open.get().then(|| untrack(|| {
            let dialog = NodeRef::<html::Dialog>::new();
            Effect::new(move || _ = dialog.get().map(|dialog| dialog.show_modal()));
            give_focus_back_on_cleanup();
            let close = move || open.set(false);
            view! {
                <dialog node_ref=dialog aria-label=title.clone() on:close=move |_: leptos::ev::Event| open.set(false)>
                    <h2>{title.clone()}</h2>
                    {children()}
                    <Button label="Close" icon=Icon::CLOSE look="quiet icon-only close" on_press=close />
                </dialog>
            }
        }))
    }
}

/// A button that asks before it acts.
#[component]
pub fn Confirm(
    label: &'static str,
    look: &'static str,
    #[prop(into)] question: String,
    consequence: &'static str,
    #[prop(optional_no_strip)] denied: Option<String>,
    /// Runs the action in the given task, whose problem the dialog shows.
    on_confirm: Callback<Task>,
) -> impl IntoView {
    let (open, task) = (RwSignal::new(false), Task::default());
    view! {
        <Button label look denied on_press=move || open.set(true) />
        <Dialog title=question open>
            <Form task on_submit=move || on_confirm.run(task)>
                <p>{consequence}</p>
                <div class="actions end">
                    <Button label="Go back" on_press=move || open.set(false) />
                    <Button label look="primary danger" busy=task.busy />
                </div>
            </Form>
        </Dialog>
    }
}
