//! Where the user is. The path and query name a page; its filters live in the fragment, which a browser never sends,
//! so that search text reaches no log.

use std::{str::FromStr, sync::LazyLock};

use dlqw_domain::{id::PlanId, vault::Shelf};
use leptos::{ev, prelude::*, wasm_bindgen::JsCast};
use web_sys::{Element, HtmlAnchorElement};

use crate::scroll;

/// The path under which a reverse proxy serves the console: empty, or like `/dlq`.
pub static PREFIX: LazyLock<String> = LazyLock::new(|| {
    let base = document().query_selector("base").ok().flatten().and_then(|base| base.get_attribute("href"));
    base.unwrap_or_default().trim_end_matches('/').into()
});
static PLACE: LazyLock<ArcRwSignal<(Route, Params)>> = LazyLock::new(|| ArcRwSignal::new(read_address()));

/// Where dead letters are read: a queue, or one shelf of what the vault holds from it.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Source {
    pub connection: String,
    pub queue: String,
    pub shelf: Option<Shelf>,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Route {
    Overview,
    Queue(Source),
    Vault,
    Rules,
    NewRule,
    Plans,
    Plan(PlanId),
    Audit,
    Connections,
    NewConnection,
    EditConnection(String),
    Masking,
    Users,
    Alerts,
    Trello,
    Account,
    Unknown,
}

impl Route {
    pub fn queue(connection: &str, queue: &str) -> Self {
        Self::source(connection, queue, None)
    }

    pub fn source(connection: &str, queue: &str, shelf: Option<Shelf>) -> Self {
        Self::Queue(Source { connection: connection.into(), queue: queue.into(), shelf })
    }

    fn parse(path: &str, query: &Params) -> Option<Self> {
        let path = path.strip_prefix(&*PREFIX).filter(|rest| rest.is_empty() || rest.starts_with('/')).unwrap_or(path);
        Some(match path.trim_end_matches('/') {
            "" => Self::Overview,
            "/queue" => Self::Queue(Source {
                connection: query.get("connection")?,
                queue: query.get("name")?,
                shelf: query.get("shelf"),
            }),
            "/vault" => Self::Vault,
            "/rules" => Self::Rules,
            "/rules/new" => Self::NewRule,
            "/plans" => Self::Plans,
            "/audit" => Self::Audit,
            "/connections" => Self::Connections,
            "/connections/new" => Self::NewConnection,
            "/connections/edit" => Self::EditConnection(query.get("name")?),
            "/masking" => Self::Masking,
            "/users" => Self::Users,
            "/alerts" => Self::Alerts,
            "/trello" => Self::Trello,
            "/account" => Self::Account,
            other => Self::Plan(other.strip_prefix("/plans/")?.parse().ok()?),
        })
    }

    /// Names go in the query, since a queue may be called `..` or `a/b`.
    pub fn href(&self) -> String {
        let path: String = match self {
            Self::Overview | Self::Unknown => "/".into(),
            Self::Queue(Source { connection, queue, shelf }) => {
                let query = Params::default().with("connection", connection).with("name", queue);
                format!("/queue?{}", query.with("shelf", shelf.map_or("", Shelf::as_str)))
            }
            Self::Vault => "/vault".into(),
            Self::Rules => "/rules".into(),
            Self::NewRule => "/rules/new".into(),
            Self::Plans => "/plans".into(),
            Self::Plan(id) => format!("/plans/{id}"),
            Self::Audit => "/audit".into(),
            Self::Connections => "/connections".into(),
            Self::NewConnection => "/connections/new".into(),
            Self::EditConnection(name) => format!("/connections/edit?{}", Params::default().with("name", name)),
            Self::Masking => "/masking".into(),
            Self::Users => "/users".into(),
            Self::Alerts => "/alerts".into(),
            Self::Trello => "/trello".into(),
            Self::Account => "/account".into(),
        };
        PREFIX.clone() + &path
    }

    pub fn href_with(&self, filters: &Params) -> String {
        if filters.0.is_empty() { self.href() } else { format!("{}#{filters}", self.href()) }
    }
}

/// The `name=value` pairs of a query or a fragment. A name may repeat.
#[derive(Clone, Default, PartialEq)]
pub struct Params(Vec<(String, String)>);

impl Params {
    fn parse(text: &str) -> Self {
        Self(form_urlencoded::parse(text.trim_start_matches(['?', '#']).as_bytes()).into_owned().collect())
    }

    pub fn all<T: FromStr>(&self, name: &str) -> Vec<T> {
        self.0.iter().filter(|(key, _)| key == name).filter_map(|(_, value)| value.parse().ok()).collect()
    }

    pub fn get<T: FromStr>(&self, name: &str) -> Option<T> {
        self.all(name).pop()
    }

    pub fn has(&self, name: &str, value: &str) -> bool {
        self.0.iter().any(|pair| pair.0 == name && pair.1 == value)
    }

    pub fn without(mut self, name: &str) -> Self {
        self.0.retain(|(key, _)| key != name);
        self
    }

    /// Replaces the name's values. An empty value removes them.
    pub fn with(self, name: &str, value: &str) -> Self {
        if value.is_empty() { self.without(name) } else { self.without(name).toggled(name, value) }
    }

    pub fn toggled(mut self, name: &str, value: &str) -> Self {
        if self.has(name, value) {
            self.0.retain(|pair| pair.0 != name || pair.1 != value);
        } else {
            self.0.push((name.into(), value.into()));
        }
        self
    }
}

impl std::fmt::Display for Params {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.write_str(&form_urlencoded::Serializer::new(String::new()).extend_pairs(&self.0).finish())
    }
}

pub fn current() -> Route {
    PLACE.read().0.clone()
}

pub fn filters() -> Params {
    PLACE.read().1.clone()
}

pub fn filter<T: FromStr>(name: &str) -> Option<T> {
    PLACE.read().1.get(name)
}

pub fn go(route: &Route) {
    visit(&route.href());
}

/// Changes the page's filters, as a step that the back button undoes.
pub fn refilter(change: impl FnOnce(Params) -> Params) {
    let (route, filters) = PLACE.get_untracked();
    visit(&route.href_with(&change(filters)));
}

fn visit(href: &str) {
    let before = PLACE.get_untracked();
    if before.0 != Route::Unknown && before.0.href_with(&before.1) == href {
        return;
    }
    scroll::remember_page();
    let pushed = window().history().and_then(|history| history.push_state_with_url(&history.state()?, "", Some(href)));
    if pushed.is_err() {
        // Browsers limit how fast history may grow.
        _ = location().assign(href);
    }
    let after = read_address();
    if after.0 != before.0 {
        scroll::start_at_top();
    }
    PLACE.set(after);
}

/// The address without the host.
pub fn here() -> String {
    let (route, filters) = PLACE.get_untracked();
    route.href_with(&filters)
}

/// Goes there in place of this address, which the back button then skips.
pub fn replace(href: &str) {
    _ = window().history().and_then(|history| history.replace_state_with_url(&Default::default(), "", Some(href)));
    PLACE.set(read_address());
}

pub fn query<T: FromStr>(name: &str) -> Option<T> {
    Params::parse(&location().search().ok()?).get(name)
}

fn read_address() -> (Route, Params) {
    let address = location();
    let query = Params::parse(&address.search().unwrap_or_default());
    let route = Route::parse(&address.pathname().unwrap_or_default(), &query).unwrap_or(Route::Unknown);
    (route, Params::parse(&address.hash().unwrap_or_default()))
}

/// Follows the back button, and plain clicks on the console's own links, without loading the page again.
pub fn listen() {
    window_event_listener(ev::popstate, |_| {
        PLACE.set(read_address());
        scroll::restore_page();
    });
    window_event_listener(ev::click, |click| {
        let modified = click.ctrl_key() || click.meta_key() || click.shift_key() || click.alt_key();
        let link = event_target::<Element>(&click).closest("a[href^='/']:not([target])").ok().flatten();
        if let Some(link) = link.filter(|_| click.button() == 0 && !modified) {
            click.prevent_default();
            let link: HtmlAnchorElement = link.unchecked_into();
            visit(&(link.pathname() + &link.search() + &link.hash()));
        }
    });
}
