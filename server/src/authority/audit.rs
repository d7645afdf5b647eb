//! Puts an operator's action on record before it is carried out.

use stillyou_engine::{ids::UserId, invalid::check_text};
use stillyou_proto::v1::AuditEntry;

use super::{Authority, admin::page_size, reference};
use crate::{refusal::Refusal, store::Handle};

/// Who does what to whom.
#[derive(Default)]
pub struct Action {
    /// An API key's name, or the accounts that run a command.
    pub actor: String,
    /// The call or the command.
    pub name: String,
    /// Arguments that cannot be about a person. Free text could be, and erasure would not reach it.
    pub details: Vec<String>,
    /// The user whom it names. Only their alias is stored.
    pub user: Option<String>,
    /// The session that it names. Only its handle is stored.
    pub session: Option<String>,
    /// The session of the reference that it names.
    pub handle: Option<Handle>,
}

impl Action {
    /// What the holder of the API key named `key` does.
    pub fn of_key(key: &str, name: String) -> Self {
        Self { actor: format!("key {key}"), name, ..Self::default() }
    }

    /// Notes a text argument, if its name says that it names a user or a session.
    pub fn about(&mut self, argument: &str, value: &str) {
        let id = check_text(argument, value).is_ok().then(|| value.to_owned());
        match argument {
            "user" | "user_id" => self.user = id,
            "session" | "session_id" => self.session = id,
            "reference" => self.handle = reference::session(value),
            _ => {}
        }
    }
}

impl Authority {
    /// Does `work` only once it is on record, and then records how it ended.
    pub async fn audited<T, E: From<Refusal>>(
        &self,
        action: Action,
        work: impl Future<Output = Result<T, E>>,
    ) -> Result<T, E> {
        let (position, alias) = self.store.begin_action(&action, self.clock.now()).await?;
        let result = work.await;
        let succeeded = result.is_ok();
        tracing::info!(position, actor = action.actor, action = action.name, alias, succeeded, "audit");
        // The action has happened, so its caller must hear the result whatever becomes of this.
        if let Err(error) = self.store.end_action(position, &action, succeeded).await {
            tracing::warn!(position, %error, "cannot record how an action ended");
        }
        result
    }

    /// A page of the audit log, newest first. A `before` or a `limit` of zero means the default.
    pub async fn audit_log(
        &self,
        user: Option<UserId>,
        before: u64,
        limit: u32,
    ) -> Result<Vec<AuditEntry>, Refusal> {
        let before = i64::try_from(before).ok().filter(|before| *before > 0).unwrap_or(i64::MAX);
        self.store.audit_log(user.as_ref(), before, page_size(limit)?).await
    }
}
