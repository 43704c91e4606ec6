use dlqw_api::{CreatedToken, NewToken, Token};
use leptos::prelude::*;

use crate::{
    api,
    remote::{Remote, Task},
    ui::*,
};

#[component]
pub fn TokensPage() -> impl IntoView {
    let (tokens, creating) = (Remote::<Vec<Token>>::new(|| api::get("/tokens")), RwSignal::new(false));
    let list = move |list: Vec<Token>| {
        if list.is_empty() {
            return view! { <Empty icon=Icon::KEY title="You have no tokens" text="Create one here, or with dlqw login." /> }.into_any();
        }
        let columns = [("Name", ""), ("Created", "wide"), ("Expires", ""), ("Actions", "row-actions")];
        table(&columns, list.into_iter().map(|token| row(token, tokens)).collect())
    };
    view! {
        <PageHeader
            title="API tokens"
            about=|| "For the command line and scripts. A token acts as you, with your role."
        >
            <Button label="Create a token" icon=Icon::PLUS look="primary" on_press=move || creating.set(true) />
        </PageHeader>
        <section class="card">{tokens.show(list)}</section>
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
    let on_submit = move || {
        task.run(
            api::post("/tokens").json(&NewToken { name: name.get(), days: None }).send(),
            move |created: CreatedToken| {
                secret.set(Some(created.secret));
                tokens.reload();
            },
        );
    };
    move || match secret.get() {
        None => view! {
            <Form task on_submit>
                <Field label="Name" name="name" value=name placeholder="What will use it" required=true />
                <div class="actions end">
                    <Button label="Create" look="primary" busy=task.busy />
                </div>
            </Form>
        }
        .into_any(),
        Some(secret) => view! {
            <div class="form">
                <Notice
                    tone=Tone::Good
                    title="Copy it now"
                    text="It is shown only this once. The command line reads it from DLQW_TOKEN."
                />
                <div class="secret">
                    <code>{secret.clone()}</code>
                    <CopyButton text=secret what="token" />
                </div>
            </div>
        }
        .into_any(),
    }
}
