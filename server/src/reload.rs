//! Follows the policy in the config file without a restart.

use std::{fs, path::PathBuf, sync::Arc, time::Duration};

use stillyou_engine::bundle::Bundle;

use crate::{api::in_time, authority::Authority, config::Config};

/// Polling sees every way of replacing a file, a Kubernetes volume's swap of links included.
const POLL: Duration = Duration::from_millis(500);

/// Runs until dropped. A file that is bad or gone leaves the old policy in force.
pub async fn follow(file: PathBuf, bundle: Arc<Bundle>, authority: Arc<Authority>) {
    let (mut handled, mut previous) = (None, None);
    loop {
        tokio::time::sleep(POLL).await;
        // A file that is being rewritten is valid TOML with fewer routes, so wait for it to hold still.
        let text = fs::read_to_string(&file).ok().filter(|text| !text.trim().is_empty());
        let still = previous.replace(text.clone()).as_ref() == Some(&text);
        if !still || handled.as_ref() == Some(&text) {
            continue;
        }
        match text.as_deref().map(|text| Config::reread(text, &bundle)) {
            Some(Ok(config)) if config.policy == authority.rules().policy => {}
            Some(Ok(config)) => match in_time(authority.adopt(config.policy)).await {
                Ok(()) => tracing::info!(revision = authority.rules().revision, "policy reloaded"),
                Err(error) => {
                    tracing::warn!(error = format!("{error:#}"), "cannot record the new policy yet");
                    continue;
                }
            },
            Some(Err(error)) => {
                authority.metrics.policies_refused.inc();
                tracing::error!(error = format!("{error:#}"), "policy refused; the old one stays");
            }
            None => tracing::warn!("the config file is empty or unreadable; the policy stays"),
        }
        handled = Some(text);
    }
}
