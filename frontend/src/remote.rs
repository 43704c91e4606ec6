//! The server's data as signals: [`Remote`] reads, [`Task`] changes.

use std::time::Duration;

use dlqw_api::Problem;
use leptos::{ev, prelude::*, task::spawn_local};
use serde::{Serialize, de::DeserializeOwned};
use web_sys::js_sys::Date;

use crate::{
    api::{self, Answer, Call, Events, Request},
    ui::{ProblemNotice, Skeleton, toast},
};

/// Beside a working stream, only to notice one that has gone silent.
const STREAMING_POLL_MS: f64 = 10_000.0;

/// The part of a [`Remote`] that does not depend on its type, and so is compiled once.
#[derive(Clone, Copy)]
struct Exchange {
    call: Memo<Option<Call>>,
    /// The latest good answer, and the call that it answers.
    answer: RwSignal<Option<(Call, String)>>,
    problem: RwSignal<Option<Problem>>,
    /// Counts calls, so that a late answer cannot replace a newer one.
    turn: StoredValue<u32>,
    in_flight: StoredValue<bool>,
    /// The answer on its way is already out of date.
    overtaken: StoredValue<bool>,
    /// When the latest server-sent event came, unless the stream has broken since.
    heard_at: StoredValue<Option<f64>>,
}

impl Exchange {
    fn new(call: Box<dyn Fn() -> Option<Call> + Send + Sync>) -> Self {
        let exchange = Self {
            call: Memo::new(move |_| call()),
            answer: RwSignal::new(None),
            problem: RwSignal::new(None),
            turn: StoredValue::new(0),
            in_flight: StoredValue::new(false),
            overtaken: StoredValue::new(false),
            heard_at: StoredValue::new(None),
        };
        Effect::new(move || {
            exchange.call.track();
            exchange.load();
        });
        exchange
    }

    fn next_turn(self, in_flight: bool) -> u32 {
        let turn = self.turn.get_value().wrapping_add(1);
        self.turn.set_value(turn);
        self.in_flight.set_value(in_flight);
        self.overtaken.set_value(false);
        turn
    }

    fn load(self) {
        let Some(call) = self.call.try_get_untracked() else { return };
        let turn = self.next_turn(call.is_some());
        let Some(call) = call else {
            self.answer.set(None);
            return self.problem.set(None);
        };
        spawn_local(async move {
            let answer = call.send().await;
            if self.turn.try_get_value() == Some(turn) {
                self.in_flight.set_value(false);
                self.accept(call, answer);
                if self.overtaken.get_value() {
                    self.load();
                }
            }
        });
    }

    fn accept(self, call: Call, answer: Answer<String>) {
        let problem = answer.as_ref().err().cloned();
        if self.problem.get_untracked() != problem {
            self.problem.set(problem);
        }
        let before = self.answer.get_untracked();
        let after = match answer {
            Ok(text) => Some((call, text)),
            // What was last known may stay under a warning, but not if it answers another question.
            Err(_) => before.clone().filter(|(answered, _)| *answered == call),
        };
        if after != before {
            self.answer.set(after);
        }
    }

    fn take(self, text: String) {
        if let Some(call) = self.call.try_get_untracked().flatten() {
            self.next_turn(false);
            self.accept(call, Ok(text));
        }
    }

    fn stream(self, url: String, wanted: Memo<bool>) {
        // A browser has six connections to a host for all its tabs, so a hidden tab gives its own up.
        let visible = RwSignal::new(!document().hidden());
        let listener = window_event_listener(ev::visibilitychange, move |_| visible.set(!document().hidden()));
        on_cleanup(|| listener.remove());
        let hear = move |data: Option<String>| {
            self.heard_at.try_set_value(data.as_ref().map(|_| Date::now()));
            data.into_iter().for_each(|text| self.take(text));
        };
        // The effect holds the stream as its value, and so closes it when it runs again or ends.
        Effect::new(move |_| {
            self.heard_at.set_value(None);
            (visible.get() && wanted.get()).then(|| Events::open(&url, hear))
        });
    }

    fn poll(self, pause_ms: Box<dyn Fn() -> Option<u64>>) {
        let wait = Duration::from_millis(untrack(&pause_ms).unwrap_or(500));
        let tick = move || {
            let Some(in_flight) = self.in_flight.try_get_value() else { return };
            let is_streaming = self.heard_at.get_value().is_some_and(|at| Date::now() - at < STREAMING_POLL_MS);
            if !in_flight && !is_streaming && !document().hidden() && untrack(&pause_ms).is_some() {
                self.load();
            }
            self.poll(pause_ms);
        };
        set_timeout(tick, wait);
    }
}

/// The answer to a request, asked for again whenever the request changes. The old answer stays meanwhile.
pub struct Remote<T: Send + Sync + 'static> {
    exchange: Exchange,
    parsed: Memo<Option<Answer<T>>>,
}

impl<T: Send + Sync> Clone for Remote<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T: Send + Sync> Copy for Remote<T> {}

impl<T: DeserializeOwned + Clone + Send + Sync> Remote<T> {
    pub fn new(request: impl Fn() -> Request<T> + Send + Sync + 'static) -> Self {
        Self::when(move || Some(request()))
    }

    /// Asks nothing while there is no request.
    pub fn when(request: impl Fn() -> Option<Request<T>> + Send + Sync + 'static) -> Self {
        let exchange = Exchange::new(Box::new(move || request().map(|request| request.call)));
        let parse = move |_: Option<&_>| exchange.answer.read().as_ref().map(|(_, text)| api::parse(text));
        Self { exchange, parsed: Memo::new_with_compare(parse, |_, _| true) }
    }

    /// Asks again after each pause, in milliseconds, while there is one and the tab is visible.
    pub fn polled(self, pause_ms: impl Fn(Self) -> Option<u64> + 'static) -> Self {
        self.exchange.poll(Box::new(move || pause_ms(self)));
        self
    }

    /// Takes its answers from these server-sent events while `wanted`. Polling rests for as long as they come.
    pub fn streamed(self, events: Request<T>, wanted: fn(&T) -> bool) -> Self {
        self.exchange.stream(events.call.url(), Memo::new(move |_| self.map(wanted) == Some(true)));
        self
    }

    /// Asks again whenever `revision` changes, but lets a slow answer arrive first.
    pub fn following(self, revision: Memo<String>) -> Self {
        let exchange = self.exchange;
        let follow = move |_: &_, _: Option<&_>, _| match exchange.in_flight.get_value() {
            true => exchange.overtaken.set_value(true),
            false => exchange.load(),
        };
        Effect::watch(move || revision.get(), follow, false);
        self
    }

    pub fn reload(self) {
        self.exchange.load();
    }

    /// Takes a newer answer that came by another call.
    pub fn set(self, value: &T)
    where
        T: Serialize,
    {
        if let Ok(text) = serde_json::to_string(value) {
            self.exchange.take(text);
            // A later event may have overtaken it, which the next poll puts right.
            self.exchange.heard_at.set_value(None);
        }
    }

    pub fn get(self) -> Option<T> {
        self.map(T::clone)
    }

    pub fn map<U>(self, read: impl FnOnce(&T) -> U) -> Option<U> {
        self.parsed.try_read()?.as_ref()?.as_ref().ok().map(read)
    }

    pub fn problem(self) -> Option<Problem> {
        self.exchange.problem.try_get()?.or_else(|| self.parsed.read().as_ref()?.as_ref().err().cloned())
    }

    /// Whether the value answers the request as it is now.
    pub fn is_current(self) -> bool {
        let Exchange { call, answer, .. } = self.exchange;
        answer.read().as_ref().is_some_and(|(answered, _)| call.read().as_ref() == Some(answered))
    }

    /// Loading, failed or loaded: decided here for every panel, so that an outage never looks like no data.
    pub fn show<V: IntoView + 'static>(self, render: impl Fn(T) -> V + Send + Sync + 'static) -> AnyView {
        self.framed(Box::new(move || self.get().map(|value| render(value).into_any())))
    }

    /// Like [`Self::show`], but renders once, so that what is typed into the view outlives a poll.
    pub fn show_live<V: IntoView + 'static>(self, render: impl Fn(Memo<T>) -> V + Send + Sync + 'static) -> AnyView
    where
        T: PartialEq,
    {
        let loaded = Memo::new(move |_| self.map(|_| ()));
        self.framed(Box::new(move || {
            loaded.get()?;
            let first = untrack(|| self.get())?;
            let live = Memo::new(move |_| self.get().unwrap_or_else(|| first.clone()));
            Some(untrack(|| render(live).into_any()))
        }))
    }

    fn framed(self, content: Box<dyn Fn() -> Option<AnyView> + Send + Sync>) -> AnyView {
        frame(self.exchange, Signal::derive(move || self.problem()), content)
    }
}

fn frame(
    exchange: Exchange,
    problem: Signal<Option<Problem>>,
    content: Box<dyn Fn() -> Option<AnyView> + Send + Sync>,
) -> AnyView {
    let notice = move || {
        let (problem, stale) = (problem.get()?, exchange.answer.read().is_some());
        Some(view! { <ProblemNotice problem stale retry=Callback::new(move |()| exchange.load()) /> })
    };
    let content = move || content().or_else(|| problem.read().is_none().then(|| view! { <Skeleton /> }.into_any()));
    (notice, content).into_any()
}

/// A change that the user asked for. One runs at a time, so a double click sends once.
#[derive(Clone, Copy, Default)]
pub struct Task {
    pub busy: RwSignal<bool>,
    pub problem: RwSignal<Option<Problem>>,
}

impl Task {
    /// `then` is skipped if the user has left the page.
    pub fn run<T>(self, work: impl Future<Output = Answer<T>> + 'static, then: impl FnOnce(T) + 'static) {
        if self.busy.try_get_untracked() != Some(false) {
            return;
        }
        self.busy.set(true);
        self.problem.set(None);
        spawn_local(async move {
            let answer = work.await;
            if self.busy.try_set(false).is_none() {
                match answer {
                    Ok(value) => then(value),
                    Err(problem) => self.fail(problem),
                }
            }
        });
    }

    pub fn fail(self, problem: Problem) {
        self.problem.set(Some(problem));
    }

    /// For a button with no room for a notice.
    pub fn toast_problems(self) {
        Effect::new(move || _ = self.problem.get().map(|problem| toast(problem.message)));
    }

    pub fn notice(self) -> impl IntoView {
        move || self.problem.get().map(|problem| view! { <ProblemNotice problem /> })
    }
}
