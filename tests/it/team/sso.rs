//! Single sign-on against the `oidc-provider` package.

use std::collections::BTreeMap;

use dlqw_api::{Access, Session};
use dlqw_domain::{audit::AuditAction, role::Role};
use dlqw_tests::*;
use url::Url;

/// Stands for a reverse proxy. A [`Visitor`] sends what is meant for it to the server.
const PUBLIC: &str = "http://127.0.0.1:1/dlq";

async fn start(claims_in: &str) -> (App, IdentityProvider) {
    let provider = IdentityProvider::start(PUBLIC, &[("CLAIMS_IN", claims_in)]);
    (provider.configure(App::builder().workers(0).set("DLQW_LOG", "trace")).start().await, provider)
}

/// Follows redirects and keeps cookies, as a browser does.
#[derive(Clone)]
struct Visitor {
    server: String,
    login: String,
    cookies: BTreeMap<String, String>,
}

impl Visitor {
    fn new(app: &App, login: &str) -> Self {
        Self { server: format!("{}/dlq", app.server.url), login: login.into(), cookies: BTreeMap::new() }
    }

    async fn get(&mut self, url: &str) -> reqwest::Response {
        let cookies = Vec::from_iter(self.cookies.iter().map(|(name, value)| format!("{name}={value}"))).join("; ");
        let request = http().get(url.replacen(PUBLIC, &self.server, usize::from(url.starts_with(PUBLIC))));
        let response = request.header("cookie", cookies).header("x-login", &self.login).send().await.unwrap();
        for cookie in response.headers().get_all("set-cookie") {
            let (name, value) = cookie.to_str().unwrap().split(';').next().unwrap().split_once('=').unwrap();
            self.cookies.insert(name.into(), value.into());
        }
        response
    }

    async fn hop(&mut self, url: &str) -> String {
        let response = self.get(url).await;
        let location = response.headers().get("location").unwrap_or_else(|| panic!("{response:?}"));
        Url::parse(url).unwrap().join(location.to_str().unwrap()).unwrap().into()
    }

    /// The URL at which the provider hands the browser back.
    async fn visit_provider(&mut self) -> String {
        let mut url = self.hop(&format!("{PUBLIC}/api/v1/sso/start")).await;
        assert!(url.contains("code_challenge_method=S256"), "{url}");
        while !url.starts_with(PUBLIC) {
            url = self.hop(&url).await;
        }
        url
    }

    async fn session(&mut self) -> Option<Session> {
        self.get(&format!("{PUBLIC}/api/v1/session")).await.json().await.ok()
    }

    /// The user and their role, or the fault that the console is told.
    async fn come_back(&mut self, callback: &str) -> Result<(String, Role), String> {
        let page = self.hop(callback).await;
        match (page.strip_prefix(&format!("{PUBLIC}/?sso=")), self.session().await) {
            (Some(fault), None) => Err(fault.into()),
            (None, Some(session)) if session.sso => Ok((session.user, session.role)),
            outcome => panic!("{page}: {outcome:?}"),
        }
    }

    async fn sign_in(&mut self) -> Result<(String, Role), String> {
        let callback = self.visit_provider().await;
        self.come_back(&callback).await
    }
}

async fn sign_in(app: &App, login: &str) -> Result<(String, Role), String> {
    Visitor::new(app, login).sign_in().await
}

#[tokio::test]
async fn groups_give_the_role_wherever_the_provider_puts_them() {
    for claims_in in ["id_token", "user_info"] {
        let (app, _provider) = start(claims_in).await;
        assert_eq!(sign_in(&app, "s1:Night.Shift:staff,on-call").await, Ok(("night.shift".into(), Role::Operator)));
        assert_eq!(sign_in(&app, "s2:owner:platform").await, Ok(("owner".into(), Role::Admin)));
        assert_eq!(sign_in(&app, "s3:guest:sales,Platform").await, Err("no_role".into()));
        assert_eq!(sign_in(&app, "denied").await, Err("denied".into()));

        app.anonymous.login("owner", "").await.refused(401);
        assert_eq!(app.admin.users().await.unwrap().iter().filter(|user| user.sso).count(), 2);
        assert_eq!(app.audited(AuditAction::SignedIn).await[0].actor, "owner");
        assert!(!format!("{}{}", app.server.log(), app.database.dump().await).contains("client-s3cret"));
    }
}

#[tokio::test]
async fn a_name_takes_over_no_account_and_a_lost_group_ends_open_sign_ins() {
    let (app, _provider) = start("user_info").await;
    assert_eq!(sign_in(&app, "s1:admin:staff").await, Err("bad_name".into()));
    let mut first = Visitor::new(&app, "s2:shift:on-call");
    first.sign_in().await.unwrap();
    assert_eq!(sign_in(&app, "s3:shift:staff").await, Err("bad_name".into()));

    assert_eq!(sign_in(&app, "s2:renamed:staff").await, Ok(("shift".into(), Role::Viewer)));
    assert_eq!(first.session().await.unwrap().role, Role::Viewer);
    assert_eq!(sign_in(&app, "s2:shift:sales").await, Err("no_role".into()));
    assert_eq!(first.session().await, None);

    app.admin.set_access("shift", &Access { role: Role::Viewer, connections: None, disabled: true }).await.unwrap();
    assert_eq!(sign_in(&app, "s2:shift:platform").await, Err("disabled".into()));
}

#[tokio::test]
async fn a_callback_works_once_and_only_in_the_browser_that_began_it() {
    let (app, provider) = start("id_token").await;
    let (mut visitor, mut other) = (Visitor::new(&app, "s1:shift:staff"), Visitor::new(&app, "s2:other:staff"));
    let (callback, _) = (visitor.visit_provider().await, other.visit_provider().await);
    let mut copy = visitor.clone();

    assert_eq!(Visitor::new(&app, "").come_back(&callback).await, Err("expired".into()));
    assert_eq!(other.come_back(&callback).await, Err("expired".into()));
    visitor.come_back(&callback).await.unwrap();
    assert_eq!(copy.come_back(&callback).await, Err("failed".into()));

    drop(provider);
    assert_eq!(copy.hop(&format!("{PUBLIC}/api/v1/sso/start")).await, format!("{PUBLIC}/?sso=failed"));
    app.anonymous.login("admin", PASSWORD).await.unwrap();
}
