//! Links into the console, for cards and alerts. There are none without `DLQW_PUBLIC_URL`.

use dlqw_domain::{cause::Fingerprint, id::PlanId, vault::Shelf};
use url::Url;

use crate::App;

impl App {
    fn page(&self, path: &str) -> Option<Url> {
        self.config.public_url.as_ref()?.join(path).ok()
    }

    pub(crate) fn plan_link(&self, id: &PlanId) -> Option<String> {
        self.page(&format!("plans/{id}")).map(String::from)
    }

    pub(crate) fn queue_link(
        &self,
        (connection, queue, shelf): (&str, &str, Option<Shelf>),
        cause: Option<&Fingerprint>,
    ) -> Option<String> {
        let mut url = self.page("queue")?;
        let shelf = shelf.map(|shelf| ("shelf", shelf.as_str()));
        url.query_pairs_mut().append_pair("connection", connection).append_pair("name", queue).extend_pairs(shelf);
        url.set_fragment(cause.map(|cause| format!("pick={cause}")).as_deref());
        Some(url.into())
    }
}
