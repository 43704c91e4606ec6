use dlqw_api::{Trello, TrelloInput};
use leptos::prelude::*;

use crate::{
    api,
    format::filled,
    remote::{Remote, Task},
    ui::*,
};

#[component]
pub fn TrelloPage() -> impl IntoView {
    let trello = Remote::<Option<Trello>>::new(|| api::get("/trello"));
    view! {
        <PageHeader
            title="Trello"
            about=|| "Messages and causes show their cards. A new card carries ids, the masked cause and counts, never a payload."
        />
        {trello.show(move |saved| view! { <Settings saved trello /> })}
    }
}

#[component]
fn Settings(saved: Option<Trello>, trello: Remote<Option<Trello>>) -> impl IntoView {
    let known = saved.as_ref().map(|it| [it.board_id.clone(), it.list_id.clone(), it.label_ids.join(", ")]);
    let [board, list, labels] = known.unwrap_or_default().map(RwSignal::new);
    let (api_key, token, task) = (RwSignal::new(String::new()), RwSignal::new(String::new()), Task::default());
    let on_submit = move || {
        let input = TrelloInput {
            api_key: filled(&api_key.read()),
            token: filled(&token.read()),
            board_id: board.read().trim().into(),
            list_id: list.read().trim().into(),
            label_ids: labels.read().split([',', ' ']).filter_map(filled).collect(),
        };
        task.run(api::put("/trello").json(&input).send(), move |saved: Trello| {
            toast("Trello accepted the settings.");
            trello.set(&Some(saved));
        });
    };
    let on_confirm = Callback::new(move |task: Task| task.run(api::delete("/trello").send(), move |_| trello.reload()));
    let (is_new, placeholder) = (saved.is_none(), if saved.is_some() { "Saved; type to replace it" } else { "" });
    let state = saved.map(|saved| {
        let text = format!("New cards go to the list {} on the board {}.", saved.list_name, saved.board_name);
        view! {
            <Notice tone=Tone::Good title="Connected" text>
                <Confirm
                    label="Disconnect"
                    look="small danger"
                    question="Disconnect Trello?"
                    consequence="The key and the token are forgotten. The cards stay on the board."
                    denied=None
                    on_confirm
                />
            </Notice>
        }
    });
    let secret = move |label: &'static str, name, value| {
        view! { <Field label name value kind="password" autocomplete="new-password" placeholder required=is_new /> }
    };
    view! {
        <section class="card padded narrow stack">
            {state}
            <Form task on_submit>
                <div class="pair">{secret("API key", "api_key", api_key)}{secret("Token", "token", token)}</div>
                <p class="hint">"Both come from a Power-Up of yours. The token needs the scopes read and write."</p>
                <Field label="Board" name="board_id" value=board required=true hint="Its URL, its short link or its id." />
                <Field
                    label="List id"
                    name="list_id"
                    value=list
                    required=true
                    hint="The list that gets new cards. Add .json to the board's URL to see the ids."
                />
                <Field
                    label="Label ids"
                    name="label_ids"
                    value=labels
                    placeholder="None"
                    hint="For new cards, between commas."
                />
                <div class="actions end">
                    <Button label="Check and save" look="primary" busy=task.busy />
                </div>
            </Form>
        </section>
    }
}
