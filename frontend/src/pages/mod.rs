mod account;
mod alerts;
mod audit;
pub mod connections;
mod masking;
mod overview;
mod plan;
mod plans;
mod queue;
mod rules;
mod tokens;
mod trello;
mod users;
mod vault;

use dlqw_domain::role::Role;
use leptos::prelude::*;

use crate::{route::Route, session, ui::*};

pub fn page(route: Route) -> AnyView {
    let needs = match route {
        Route::Audit | Route::NewRule => Role::Operator,
        Route::NewConnection | Route::EditConnection(_) | Route::Masking | Route::Users => Role::Admin,
        Route::Alerts | Route::Trello => Role::Admin,
        _ => Role::Viewer,
    };
    if let Some(reason) = session::lacks(needs) {
        return dead_end(Icon::LOCK, "Not allowed", reason);
    }
    match route {
        Route::Overview => overview::OverviewPage().into_any(),
        Route::Queue(source) => view! { <queue::QueuePage source /> }.into_any(),
        Route::Vault => vault::VaultPage().into_any(),
        Route::Rules => rules::RulesPage().into_any(),
        Route::NewRule => rules::NewRulePage().into_any(),
        Route::Plans => plans::PlansPage().into_any(),
        Route::Plan(id) => view! { <plan::PlanPage id /> }.into_any(),
        Route::Audit => audit::AuditTrail().into_any(),
        Route::Connections => connections::ConnectionsPage().into_any(),
        Route::NewConnection => connections::NewConnectionPage().into_any(),
        Route::EditConnection(name) => view! { <connections::EditConnectionPage name /> }.into_any(),
        Route::Masking => masking::MaskingPage().into_any(),
        Route::Users => users::UsersPage().into_any(),
        Route::Alerts => alerts::AlertsPage().into_any(),
        Route::Trello => trello::TrelloPage().into_any(),
        Route::Account => account::AccountPage().into_any(),
        Route::Unknown => dead_end(Icon::SEARCH, "No such page", "The link may have been cut short.".into()),
    }
}

fn dead_end(icon: Icon, title: &'static str, text: String) -> AnyView {
    document().set_title(&format!("{title} · DLQ Workbench"));
    view! {
        <h1 class="visually-hidden">{title}</h1>
        <Empty icon title text>
            <a class="button" href=Route::Overview.href()>
                "Go to the queues"
            </a>
        </Empty>
    }
    .into_any()
}
