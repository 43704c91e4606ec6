use dlqw_api::{CreatedToken, NewToken, Token};
use leptos::prelude::*;

use crate::{
    api,
    format::counted,
    remote::{Remote, Task},
    ui::*,
};

const LIFETIMES: [u64; 5] = [1, 7, 30, 90, 365];

#[component]
pub fn Tokens() -> impl IntoView {
    let (tokens, creating) = (Remote::<Vec<Token>>::new(|| api::get("/tokens")), RwSignal::new(false));
    let list = move |list: Vec<Token>| {
        if list.is_empty() {
            return view! { <Empty icon=Icon::KEY title="You have no tokens" text="Create one here, or with dlqw login." /> }.into_any();
        }
        let columns = [("Name", ""), ("Created", "wide"), ("Expires", ""), ("Actions", "row-actions")];
        table(&columns, list.into_iter().map(|token| row(token, tokens)).collect())
    };
    let aside = move || {
        view! {
            <small>"For the command line and scripts. A token acts as you."</small>
            <Button label="Create a token" icon=Icon::PLUS look="small push" on_press=move || creating.set(true) />
        }
    };
    view! {
        <Card title="API tokens" aside>
            {tokens.show(list)}
        </Card>
        <Dialog title="Create a token" open=creating>
            <CreateToken tokens />
        </Dialog>
    }
}

fn row(token: Token, tokens: Remote<Vec<Token>>) -> AnyView {
    let path = format!("/tokens/{}", token.id);
    let on_confirm =
        Callback::new(move |task: Task| task.run(api::delete(path.clone()).send(), move |_| tokens.reload()));
    let question = format!("Revoke the token {}?", token.name);
    view! {
        <tr>
            <td>
                <strong>{token.name}</strong>
                <small>
                    <code>{token.id.to_string()}</code>
                </small>
            </td>
            <td class="wide">{ago(token.created_at)}</td>
            <td>{ago(token.expires_at)}</td>
            <td class="row-actions">
                <Confirm
                    label="Revoke"
                    look="small danger"
                    question
                    consequence="Whatever uses it stops working at once."
                    denied=None
                    on_confirm
                />
            </td>
        </tr>
    }
    .into_any()
}

#[component]
fn CreateToken(tokens: Remote<Vec<Token>>) -> impl IntoView {
    let (name, secret, task) = (RwSignal::default(), RwSignal::new(None), Task::default());
    let days = RwSignal::new("90".to_owned());
    let on_submit = move || {
        let token = NewToken { name: name.get(), days: days.read().parse().ok() };
        task.run(api::post("/tokens").json(&token).send(), move |created: CreatedToken| {
            secret.set(Some(created.secret));
            tokens.reload();
        });
    };
    move || match secret.get() {
        None => view! {
            <Form task on_submit>
                <Field label="Name" name="name" value=name placeholder="What will use it" required=true />
                <Select
                    label="Expires after"
                    name="days"
                    choices=LIFETIMES.map(|days| (days.to_string(), counted(days, "day"))).into()
                    value=days
                    on_change=move |chosen: String| days.set(chosen)
                />
                <div class="actions end">
                    <Button label="Create" look="primary" busy=task.busy />
                </div>
            </Form>
        }
        .into_any(),
        Some(secret) => {
            view! { <ShownOnce secret what="token" text="The command line reads it from DLQW_TOKEN." /> }.into_any()
        }
    }
}
