//! What a panel shows in place of its content, or above it.

use dlqw_api::{Problem, ProblemKind};
use leptos::prelude::*;

use super::{Button, Icon};

#[derive(Clone, Copy, PartialEq)]
pub enum Tone {
    Neutral,
    Info,
    Good,
    Warning,
    Bad,
}

impl Tone {
    pub fn class(self, base: &str) -> String {
        let tone = match self {
            Self::Neutral => "neutral",
            Self::Info => "info",
            Self::Good => "good",
            Self::Warning => "warning",
            Self::Bad => "bad",
        };
        format!("{base} {tone}")
    }

    pub fn icon(self) -> Icon {
        match self {
            Self::Neutral | Self::Info => Icon::INFO,
            Self::Good => Icon::DONE,
            Self::Warning => Icon::WARNING,
            Self::Bad => Icon::BLOCKED,
        }
    }
}

pub fn badge(tone: Tone, text: impl Into<String>) -> AnyView {
    view! { <span class=tone.class("badge")>{text.into()}</span> }.into_any()
}

/// Its children are actions.
#[component]
pub fn Notice(
    tone: Tone,
    #[prop(optional, into)] title: String,
    #[prop(optional, into)] text: String,
    #[prop(optional)] children: Option<Children>,
) -> impl IntoView {
    view! {
        <div class=tone.class("notice") role=if tone == Tone::Bad { "alert" } else { "status" }>
            {tone.icon().view()}
            <div>
                {(!title.is_empty()).then(|| view! { <strong>{title}</strong> })}
                {(!text.is_empty()).then(|| view! { <p>{text}</p> })}
            </div>
            {children.map(|children| children())}
        </div>
    }
}

#[component]
pub fn ProblemNotice(
    problem: Problem,
    /// Older data is still shown below.
    #[prop(optional)]
    stale: bool,
    #[prop(optional)] retry: Option<Callback<()>>,
) -> impl IntoView {
    let (title, may_pass) = match problem.kind {
        ProblemKind::Invalid | ProblemKind::Unauthenticated => ("", false),
        ProblemKind::Forbidden => ("Not allowed", false),
        ProblemKind::NotFound => ("Not found", false),
        ProblemKind::Refused => ("Refused", true),
        ProblemKind::Gone => ("This view has expired", false),
        ProblemKind::Throttled => ("Too many attempts", true),
        ProblemKind::Internal => ("The server is not answering properly", true),
        ProblemKind::BrokerUnavailable => ("The broker is unavailable", true),
        ProblemKind::IntegrationUnavailable => ("Trello is unavailable", true),
        ProblemKind::DatabaseUnavailable => ("The database is unavailable", true),
    };
    let text = problem.message + if stale { " What is shown below may be out of date." } else { "" };
    let retry = retry.filter(|_| may_pass);
    view! {
        <Notice tone=Tone::Bad title text>
            {retry.map(|on_press| view! { <Button label="Try again" look="small" on_press /> })}
        </Notice>
    }
}

#[component]
pub fn Empty(
    icon: Icon,
    #[prop(into)] title: String,
    #[prop(into)] text: String,
    #[prop(optional)] children: Option<Children>,
) -> impl IntoView {
    view! {
        <div class="empty">
            <span class="emblem">{icon.view()}</span>
            <h2>{title}</h2>
            <p>{text}</p>
            {children.map(|children| children())}
        </div>
    }
}

#[component]
pub fn Skeleton() -> impl IntoView {
    view! {
        <div class="skeleton" role="status" aria-label="Loading">
            <i />
            <i />
            <i />
        </div>
    }
}
