//! The Trello cards of a message or a cause. They load on their own, so that Trello never holds up the rest.

use dlqw_api::{Card as TrelloCard, CardSubject, Cards};
use dlqw_domain::role::Role;
use leptos::prelude::*;

use super::Snapshot;
use crate::{
    remote::{Remote, Task},
    session,
    shell::has_trello,
    ui::*,
};

#[component]
pub fn CardList(snapshot: Snapshot, subject: CardSubject) -> impl IntoView {
    let (is_set_up, subject, task) = (has_trello(), StoredValue::new(subject), Task::default());
    let found = Remote::<Cards>::when(move || {
        is_set_up.get().then(|| snapshot.ask("cards/search").json(&*subject.read_value()))
    });
    let create = move || {
        task.run(snapshot.ask("cards").json(&*subject.read_value()).send(), move |card: TrelloCard| {
            toast(format!("The card “{}” is on the board.", card.name));
            found.reload();
        });
    };
    let list = |Cards { cards, fault }| {
        view! {
            {(cards.is_empty() && fault.is_none()).then(|| view! { <p class="muted">"No card mentions it."</p> })}
            <ul class="tally cards">{cards.into_iter().map(card).collect_view()}</ul>
            {fault.map(|text| view! { <Notice tone=Tone::Warning title="There may be more cards" text /> })}
        }
    };
    move || {
        is_set_up.get().then(|| {
            view! {
                <section class="part">
                    <header>
                        <h3>"Trello"</h3>
                        <Button
                            label="Create a card"
                            icon=Icon::PLUS
                            look="small"
                            denied=session::lacks(Role::Operator)
                            busy=task.busy
                            on_press=create
                        />
                    </header>
                    {task.notice()}
                    {found.show(list)}
                </section>
            }
        })
    }
}

fn card(card: TrelloCard) -> AnyView {
    let members = if card.members.is_empty() { "Nobody is on it".into() } else { card.members.join(", ") };
    let list = if card.archived { Some("Archived".into()) } else { card.list };
    view! {
        <li>
            <span>
                <a href=card.url target="_blank" rel="noreferrer">
                    {card.name}
                </a>
                <small>{members}</small>
            </span>
            <span>{list.map(|list| badge(Tone::Neutral, list))}</span>
        </li>
    }
    .into_any()
}
