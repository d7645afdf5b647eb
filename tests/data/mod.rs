//! What is stored about people: its erasure, export and retention, the keys to it, and who has touched it.

mod audit;
mod backup;
mod erasure;
mod export;
mod mutual_tls;
mod retention;
mod rotation;
mod secrets;

use std::time::Duration;

use secrecy::ExposeSecret;
use sqlx::AssertSqlSafe;
use stillyou::config::Config;
use stillyou_proto::v1::*;

use crate::{
    commands::{on, outcome, stillyou},
    harness::*,
};

const DAY: Duration = Duration::from_hours(24);

impl World {
    /// A user's new phone in a new session, after it has left some samples. The first is `session-0`.
    pub async fn enrol(&self, user: &str) -> Handset {
        let session = format!("session-{}", self.rows("sessions", user).await);
        let request =
            StartRequest { user_id: user.into(), ..start_request(&session, self.authenticate(PASSKEY)) };
        let ticket = self.server.sessions().start(request).await.unwrap().into_inner().ticket;
        let mut handset = Handset::new();
        handset.attach(self, &ticket).await.unwrap();
        handset.swipe(self, 12).await;
        assert!(self.rows("samples", user).await > 0);
        handset
    }

    /// Runs a command that must succeed.
    pub async fn command(&self, arguments: &[&str]) -> String {
        on(self.database_url(), arguments).await.unwrap()
    }

    /// How many rows a table has about a user.
    pub async fn rows(&self, table: &str, user: &str) -> i64 {
        let query = AssertSqlSafe(format!("SELECT count(*) FROM {table} WHERE user_id = $1"));
        sqlx::query_scalar(query).bind(user).fetch_one(&mut self.sql().await).await.unwrap()
    }

    /// Every table that has a `user_id`.
    async fn tables_about_users(&self) -> Vec<String> {
        let query = "SELECT table_name::text FROM information_schema.columns
                     WHERE table_schema = 'public' AND column_name = 'user_id' ORDER BY 1";
        sqlx::query_scalar(query).fetch_all(&mut self.sql().await).await.unwrap()
    }

    async fn sessions_held(&self) -> u64 {
        self.server.admin().get_counters(GetCountersRequest {}).await.unwrap().into_inner().sessions_held
    }

    async fn erase(&self, user: &str) -> String {
        let erased = self.server.admin().erase_user(EraseUserRequest { user_id: user.into() }).await;
        erased.unwrap().into_inner().receipt
    }

    /// Returns the receipt.
    pub async fn withdraw_consent(&self, user: &str) -> String {
        let request = WithdrawConsentRequest { user_id: user.into() };
        self.server.sessions().withdraw_consent(request).await.unwrap().into_inner().receipt
    }
}

/// Runs a command with the database and the encryption keys of `config`.
async fn with_keys(config: &Config, arguments: &[&str]) -> Result<String, String> {
    let mut command = stillyou(arguments);
    command.env("STILLYOU_DATABASE__URL", config.database.url.as_ref().unwrap().expose_secret());
    command.env("STILLYOU_ENCRYPTION__KEY_ID", config.encryption.key_id.as_ref().unwrap());
    for (id, key) in &config.encryption.keys {
        command.env(format!("STILLYOU_ENCRYPTION__KEYS__{id}"), key.expose_secret());
    }
    outcome(&mut command).await
}
