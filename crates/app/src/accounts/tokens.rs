use dlqw_api::{CreatedToken, NewToken, Problem, Token};
use dlqw_domain::{audit::AuditAction, id::TokenId};
use dlqw_store::random;

use crate::{Actor, App, Result, check_label, not_found};

const DEFAULT_DAYS: u32 = 90;
const MOST_DAYS: u32 = 365;

impl App {
    pub async fn tokens(&self, actor: &Actor) -> Result<Vec<Token>> {
        Ok(self.store.tokens(&actor.name).await?)
    }

    pub async fn create_token(&self, actor: &Actor, request: NewToken) -> Result<CreatedToken> {
        let (name, days) = (check_label("name", &request.name)?, request.days.unwrap_or(DEFAULT_DAYS));
        if !(1..=MOST_DAYS).contains(&days) {
            return Err(Problem::invalid("days", format!("Expected 1 to {MOST_DAYS}.")));
        }
        let (id, secret) = (TokenId::from_random(random()), format!("dlqw_{}", Self::new_secret()));
        let mut change = self.store.begin().await?;
        let token = change.add_token(&id, &actor.name, name, &secret, days as i32).await?;
        let created = actor.did(AuditAction::TokenCreated).with("token", id).with("name", name).with("days", days);
        change.commit(created).await?;
        Ok(CreatedToken { secret, token })
    }

    pub async fn revoke_token(&self, actor: &Actor, id: &TokenId) -> Result<()> {
        let mut change = self.store.begin().await?;
        if !change.remove_token(id, &actor.name).await? {
            return Err(not_found(format!("You have no token {id}.")));
        }
        Ok(change.commit(actor.did(AuditAction::TokenRevoked).with("token", id)).await?)
    }
}
