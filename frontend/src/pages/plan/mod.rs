//! One plan, from its selection to its outcome.

mod approval;
mod dry_run;
mod progress;
mod results;
mod selection;
mod settings;
mod steps;
pub mod wording;

use std::sync::Mutex;

use dlqw_api::Plan;
use dlqw_domain::{
    id::PlanId,
    plan::{Action, Outcome, PlanState, Step},
    role::Role,
};
use leptos::prelude::*;
pub use progress::progress_bar;
pub use steps::{badge_of, state_badge};

use crate::{
    api::{self, Answer, Request},
    remote::{Remote, Task},
    route::{self, Params, Route},
    session,
    shell::NoWorkerNotice,
    ui::*,
};

/// A dry run holds the queue, so only the plan's maker starts one unasked, and not whoever follows a link.
static JUST_MADE: Mutex<Option<PlanId>> = Mutex::new(None);

/// Goes to a plan that the user has just made, and dry-runs it.
pub fn open_new(plan: Plan) {
    *JUST_MADE.lock().expect("there is one thread") = Some(plan.id.clone());
    route::go(&Route::Plan(plan.id));
}

pub fn role_for(action: Action) -> Role {
    if action == Action::Erase { Role::Admin } else { Role::Operator }
}

/// The plan as it is now, and the means to change it.
#[derive(Clone, Copy)]
struct Live {
    plan: Memo<Plan>,
    remote: Remote<Plan>,
    /// The dry run, with any change of settings before it.
    checking: Task,
}

impl Live {
    fn path(self, rest: &str) -> String {
        self.plan.with_untracked(|plan| format!("/plans/{}/{rest}", plan.id))
    }

    fn action(self) -> Action {
        self.plan.read_untracked().action
    }

    fn post(self, step: &str) -> Request<Plan> {
        api::post(self.path(step))
    }

    /// Shows the plan that a change answers with. A refused change may have had an effect too.
    fn change(self, task: Task, work: impl Future<Output = Answer<Plan>> + 'static) {
        let work = async move { work.await.inspect_err(|_| self.remote.reload()) };
        task.run(work, move |plan| self.remote.set(&plan));
    }

    fn check(self) {
        self.change(self.checking, self.post("dry-run").send());
    }

    /// A part of the plan. What is drawn from it holds still while the rest changes.
    fn part<T: PartialEq + Send + Sync + 'static>(self, read: fn(&Plan) -> T) -> Memo<T> {
        Memo::new(move |_| self.plan.with(read))
    }
}

fn denied() -> Option<String> {
    session::lacks(Role::Operator)
}

fn has_run(plan: &Plan) -> bool {
    plan.started_at.is_some() || plan.state.is_final() || (plan.state.is_active() && plan.state != PlanState::Approved)
}

fn count_of(plan: &Plan, outcome: Outcome) -> u64 {
    let tally = plan.tally;
    match outcome {
        Outcome::Sent => tally.done.saturating_sub(tally.failed_again),
        Outcome::FailedAgain => tally.failed_again,
        Outcome::Failed => tally.failed,
        Outcome::NotFound => tally.not_found,
        Outcome::Uncertain => tally.uncertain,
        Outcome::NotAttempted => plan.not_attempted,
        Outcome::Sending => plan.count.saturating_sub(tally.settled() + plan.not_attempted),
    }
}

#[component]
pub fn PlanPage(id: PlanId) -> impl IntoView {
    let pause = |remote: Remote<Plan>| match remote.map(|plan| plan.state) {
        Some(PlanState::Queued | PlanState::Running) => Some(500),
        _ => Some(1500),
    };
    let events = api::get(format!("/plans/{id}/events"));
    let remote = Remote::<Plan>::new(move || api::get(format!("/plans/{id}")))
        .streamed(events, |plan| !plan.state.is_final())
        .polled(pause);
    remote.show_live(move |plan| {
        view! {
            <Loaded live=Live {
                plan,
                remote,
                checking: Task::default(),
            } />
        }
    })
}

#[component]
fn Loaded(live: Live) -> impl IntoView {
    let plan = live.plan.get();
    if JUST_MADE.lock().expect("there is one thread").take().as_ref() == Some(&plan.id) {
        live.check();
    }
    let (state, has_run) = (live.part(|plan| plan.state), live.part(has_run));
    // The progress and its controls take the top of the page, and the approval may have been far down.
    Effect::watch(move || has_run.get(), |_, _, _| window().scroll_to_with_x_and_y(0.0, 0.0), false);
    let is_active = live.part(|plan| plan.state.is_active());
    let audit = Route::Audit.href_with(&Params::default().with("plan", plan.id.as_str()));
    let cancelling = Task::default();
    let cancel = move || {
        (!has_run.get() && state.get().allows(Step::Cancel)).then(|| {
            view! {
                <Button
                    label="Cancel plan"
                    look="danger"
                    denied=denied()
                    busy=cancelling.busy
                    on_press=move || live.change(cancelling, live.post("cancel").send())
                />
            }
        })
    };
    let heading = wording::title(&plan);
    let about = move || {
        view! {
            {move || live.plan.with(state_badge)}
            <span>
                "from "{link(&Route::source(&plan.connection, &plan.queue, plan.shelf), &wording::source(&plan))}" on "
                {plan.connection.clone()}
            </span>
            <span>"made by "{plan.owner.clone()}" "{ago(plan.created_at)}</span>
            <span>
                <code>{plan.id.to_string()}</code>
                <CopyButton text=plan.id.to_string() what="plan id" />
            </span>
        }
    };
    view! {
        <PageHeader title=heading parent=("Plans", Route::Plans) about>
            {session::lacks(Role::Operator)
                .is_none()
                .then(|| {
                    view! {
                        <a class="button" href=audit>
                            {Icon::AUDIT.view()}
                            "Audit trail"
                        </a>
                    }
                })}
            {cancel}
        </PageHeader>
        {cancelling.notice()}
        {move || live.plan.with(steps::steps)}
        {move || is_active.get().then(NoWorkerNotice)}
        <div class="with-rail">
            <div class="stack">
                {move || match has_run.get() {
                    true => {
                        view! {
                            <progress::Progress live />
                            <results::Results live />
                            <dry_run::DryRunCard live />
                        }
                            .into_any()
                    }
                    false => {
                        view! {
                            <dry_run::DryRunCard live />
                            <approval::ApprovalCard live />
                        }
                            .into_any()
                    }
                }}
            </div>
            <div class="stack">
                <selection::SelectionCard live />
                <settings::SettingsCard live />
            </div>
        </div>
    }
}
