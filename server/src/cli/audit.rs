//! `stillyou audit`, and how any command is described for the audit log.

use anyhow::Result;
use clap::{ArgMatches, parser::ValueSource};
use nix::unistd::{User, getuid};
use serde_json::json;
use stillyou_engine::{ids::UserId, invalid::check_text};
use stillyou_proto::v1::{AuditEntry, AuditOutcome};

use super::output;
use crate::{
    authority::{Action, Authority},
    wording,
};

#[derive(clap::Args)]
pub(super) struct Audit {
    /// Only the actions about this user
    #[arg(long)]
    user: Option<String>,
    /// Start before this position
    #[arg(long, value_name = "POSITION")]
    before: Option<u64>,
    /// How many to list, up to 1000
    #[arg(long, default_value_t = 100)]
    limit: u32,
    /// Print one JSON object per line
    #[arg(long)]
    json: bool,
}

impl Audit {
    pub(super) async fn run(self, authority: &Authority) -> Result<()> {
        const HEADER: [&str; 8] =
            ["POSITION", "TIME", "ACTOR", "ACTION", "DETAIL", "USER", "SESSION", "OUTCOME"];
        let user = self.user.map(UserId::new).transpose()?;
        let entries = authority.audit_log(user, self.before.unwrap_or_default(), self.limit).await?;
        if self.json {
            return entries.iter().try_for_each(|entry| {
                output::line(json!({
                    "position": entry.position, "time": wording::timestamp(entry.time), "actor": entry.actor,
                    "action": entry.action, "detail": entry.detail, "user_alias": entry.user_alias,
                    "user_id": entry.user_id, "session_id": entry.session_id, "outcome": outcome(entry),
                }))
            });
        }
        let rows = entries.into_iter().map(|entry| {
            let outcome = outcome(&entry).to_owned();
            let AuditEntry { position, time, actor, action, detail, user_alias, user_id, session_id, .. } =
                entry;
            let erased = user_id.is_empty() && !user_alias.is_empty();
            let user = if erased { format!("(erased {user_alias})") } else { user_id };
            [position.to_string(), wording::timestamp(time), actor, action, detail, user, session_id, outcome]
        });
        output::table(HEADER, rows, "No entries.")
    }
}

fn outcome(entry: &AuditEntry) -> &'static str {
    match entry.outcome() {
        AuditOutcome::Succeeded => "succeeded",
        AuditOutcome::Failed => "failed",
        AuditOutcome::Unspecified => "begun",
    }
}

/// Works from clap's own account of the command line, so that no new command is left out.
pub(super) async fn describe(
    authority: &Authority,
    root: &clap::Command,
    given: &ArgMatches,
) -> Result<Action> {
    let account = User::from_uid(getuid()).ok().flatten().map_or(getuid().to_string(), |user| user.name);
    let actor = format!("command {account} as {}", authority.store.database_role().await?);
    let (mut command, mut given, mut path) = (root, given, Vec::new());
    while let Some((inner, matches)) =
        given.subcommand().and_then(|(name, matches)| Some((command.find_subcommand(name)?, matches)))
    {
        path.push(inner.get_name());
        (command, given) = (inner, matches);
    }
    let mut action = Action { actor, name: path.join(" "), ..Action::default() };
    for argument in command.get_arguments() {
        let id = argument.get_id().as_str();
        let typed = given.value_source(id) == Some(ValueSource::CommandLine);
        let value = given.get_raw(id).and_then(|mut values| values.next()?.to_str());
        let Some(value) = value.filter(|value| typed && check_text(id, value).is_ok()) else { continue };
        action.about(id, value);
        let is_choice = !argument.get_action().takes_values() || !argument.get_possible_values().is_empty();
        if is_choice || id == "name" {
            action.details.push(format!("{id}={value}"));
        }
    }
    Ok(action)
}
