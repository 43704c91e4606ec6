//! Sign-in through an OpenID Connect provider: the code flow with PKCE. Its groups give the role.

use std::{collections::HashMap, net::IpAddr};

use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD};
use chrono::{TimeDelta, Utc};
use dlqw_api::{Access, SsoFault};
use dlqw_domain::{
    DateTime,
    audit::{AuditAction, AuditEvent},
    role::Role,
};
use dlqw_store::Proof;
use openidconnect::{
    AdditionalClaims, AuthorizationCode, ClientId, ClientSecret, CsrfToken, EndpointMaybeSet, EndpointNotSet,
    EndpointSet, HttpRequest, HttpResponse, IssuerUrl, Nonce, OAuth2TokenResponse, PkceCodeChallenge, PkceCodeVerifier,
    RedirectUrl, Scope, TokenResponse, UserInfoClaims,
    core::{CoreAuthenticationFlow, CoreClient, CoreGenderClaim, CoreProviderMetadata},
};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{is_user_name, users};
use crate::{Actor, App, actor::SYSTEM, outbound, process::SsoConfig};

const FLOW_PURPOSE: &str = "single sign-on";
const FLOW_LIFETIME: TimeDelta = TimeDelta::minutes(10);

type Outcome<T> = Result<T, SsoFault>;
type Client =
    CoreClient<EndpointSet, EndpointNotSet, EndpointNotSet, EndpointNotSet, EndpointMaybeSet, EndpointMaybeSet>;

/// Where to send the browser, and what it must bring back.
pub struct SsoFlow {
    pub url: String,
    pub sealed: String,
}

#[derive(Serialize, Deserialize)]
struct Secrets {
    state: CsrfToken,
    nonce: Nonce,
    verifier: PkceCodeVerifier,
    expires_at: DateTime,
}

#[derive(Debug, Serialize, Deserialize)]
struct OtherClaims(HashMap<String, Value>);

impl AdditionalClaims for OtherClaims {}

/// Only the outermost text is logged: a cause may quote the provider's answer, and so a token.
fn failed<E: std::fmt::Display>(step: &'static str) -> impl FnOnce(E) -> SsoFault {
    move |error| {
        tracing::warn!(step, %error, "single sign-on failed");
        SsoFault::Failed
    }
}

async fn exchange(request: HttpRequest) -> Result<HttpResponse, outbound::Fault> {
    let answer = async {
        let response = outbound::client(&request.uri().to_string())?.execute(request.try_into()?).await?;
        let mut answer = HttpResponse::default();
        (*answer.status_mut(), *answer.headers_mut()) = (response.status(), response.headers().clone());
        *answer.body_mut() = response.bytes().await?.into();
        Ok(answer)
    };
    answer.await.inspect_err(|fault| tracing::warn!(%fault, "the identity provider could not be reached"))
}

/// Asked for at each sign-in, so that a rotated key is known at once.
async fn client(config: &SsoConfig) -> Outcome<Client> {
    let issuer = IssuerUrl::new(config.issuer.clone()).map_err(failed("discovery"))?;
    let provider = CoreProviderMetadata::discover_async(issuer, &exchange).await.map_err(failed("discovery"))?;
    let (id, secret) = (ClientId::new(config.client_id.clone()), config.client_secret.clone().map(ClientSecret::new));
    let redirect = RedirectUrl::new(config.redirect_url.clone()).map_err(failed("discovery"))?;
    Ok(CoreClient::from_provider_metadata(provider, id, secret).set_redirect_uri(redirect))
}

/// The claims of the ID token, and those of the user-info endpoint where the token lacks some.
async fn claims(config: &SsoConfig, code: String, secrets: Secrets) -> Outcome<Value> {
    let client = client(config).await?;
    let request = client.exchange_code(AuthorizationCode::new(code)).map_err(failed("token"))?;
    let tokens = request.set_pkce_verifier(secrets.verifier).request_async(&exchange).await.map_err(failed("token"))?;
    let id_token = tokens.id_token().ok_or("there is no ID token").map_err(failed("token"))?;
    let verified = id_token.claims(&client.id_token_verifier(), &secrets.nonce).map_err(failed("verification"))?;

    // The library's type drops the claims that it does not know, such as the groups.
    let payload = id_token.to_string().split('.').nth(1).and_then(|part| BASE64_URL_SAFE_NO_PAD.decode(part).ok());
    let mut claims: Value = serde_json::from_slice(&payload.unwrap_or_default()).map_err(failed("verification"))?;
    if (groups(config, &claims).is_null() || claims["preferred_username"].is_null())
        && let Ok(request) = client.user_info(tokens.access_token().clone(), Some(verified.subject().clone()))
    {
        let more: UserInfoClaims<OtherClaims, CoreGenderClaim> =
            request.request_async(&exchange).await.map_err(failed("user info"))?;
        for (name, value) in serde_json::json!(more).as_object().into_iter().flatten() {
            if claims[name].is_null() {
                claims[name] = value.clone();
            }
        }
    }
    Ok(claims)
}

/// The claim of that very name, or else at that path, such as `realm_access.roles`.
fn groups<'a>(config: &SsoConfig, claims: &'a Value) -> &'a Value {
    let by_path = || config.groups_claim.split('.').fold(claims, |value, step| &value[step]);
    claims.get(&config.groups_claim).unwrap_or_else(by_path)
}

fn role(config: &SsoConfig, claims: &Value) -> Option<Role> {
    let groups = groups(config, claims);
    let theirs = groups.as_array().map_or(std::slice::from_ref(groups), Vec::as_slice);
    config.roles.iter().filter(|(group, _)| theirs.iter().any(|it| it == group)).map(|(_, role)| *role).max()
}

impl App {
    pub async fn begin_sso(&self) -> Outcome<SsoFlow> {
        let config = self.config.sso.as_ref().ok_or("it is not set up").map_err(failed("start"))?;
        let (client, (challenge, verifier)) = (client(config).await?, PkceCodeChallenge::new_random_sha256());
        let request =
            client.authorize_url(CoreAuthenticationFlow::AuthorizationCode, CsrfToken::new_random, Nonce::new_random);
        let scopes = config.scopes.iter().cloned().map(Scope::new);
        let (url, state, nonce) = request.add_scopes(scopes).set_pkce_challenge(challenge).url();
        let secrets = Secrets { state, nonce, verifier, expires_at: Utc::now() + FLOW_LIFETIME };
        Ok(SsoFlow { url: url.into(), sealed: BASE64_URL_SAFE_NO_PAD.encode(self.store.seal(FLOW_PURPOSE, &secrets)) })
    }

    /// `sealed` comes from the browser, and the state and the code from the provider.
    pub async fn finish_sso(&self, sealed: &str, state: &str, code: Option<String>, address: IpAddr) -> Outcome<Actor> {
        let config = self.config.sso.as_ref().ok_or(SsoFault::Expired)?;
        let sealed = BASE64_URL_SAFE_NO_PAD.decode(sealed).unwrap_or_default();
        let secrets = self.store.unseal::<Secrets>(FLOW_PURPOSE, &sealed).ok();
        let secrets = secrets.filter(|it| it.state.secret() == state && it.expires_at > Utc::now());
        let secrets = secrets.ok_or(SsoFault::Expired)?;
        let claims = claims(config, code.ok_or(SsoFault::Denied)?, secrets).await?;
        self.admit(&claims, role(config, &claims), address).await.map_err(failed("account"))?
    }

    /// A user is known by issuer and subject alone, so a name can never take over another account.
    async fn admit(&self, claims: &Value, role: Option<Role>, address: IpAddr) -> crate::Result<Outcome<Actor>> {
        let subject = serde_json::json!([claims["iss"], claims["sub"]]).to_string();
        let names = ["preferred_username", "email", "sub"].iter().filter_map(|claim| claims[claim].as_str());
        let name = names.map(|name| name.trim().to_lowercase()).find(|name| is_user_name(name));
        let mut change = self.store.begin().await?;
        let known = change.lock_subject(&subject).await?.map(|account| account.user);
        let admitted = match (&known, role, &name) {
            (Some(user), ..) if user.disabled => Err(SsoFault::Disabled),
            (Some(user), None, _) => change.shut_out(&user.name).await.map(|()| Err(SsoFault::NoRole))?,
            (Some(user), Some(role), _) => {
                let connections = user.connections.clone().filter(|_| role != Role::Admin);
                Ok(change.set_access(&user.name, &Access { role, connections, disabled: false }).await?)
            }
            (None, None, _) => Err(SsoFault::NoRole),
            (None, Some(_), None) => Err(SsoFault::BadName),
            (None, Some(role), Some(name)) => {
                let access = Access { role, connections: None, disabled: false };
                change.add_user(name, Proof::Subject(&subject), &access).await?.ok_or(SsoFault::BadName)
            }
        };
        let event = match &admitted {
            Ok(account) => {
                let user = &account.user;
                if known.as_ref() != Some(user) {
                    let action = if known.is_some() { AuditAction::UserChanged } else { AuditAction::UserCreated };
                    change.also(users::event(SYSTEM, action, user)).await?;
                }
                AuditEvent::new(&user.name, AuditAction::SignedIn)
            }
            Err(fault) => {
                let who = known.as_ref().map_or("(unknown)", |user| &user.name);
                AuditEvent::new(who, AuditAction::SignInFailed).with("why", fault).with("claimed_name", name)
            }
        };
        change.commit(event.with("address", address).with("sso", true)).await?;
        Ok(admitted.map(Actor::of))
    }
}
