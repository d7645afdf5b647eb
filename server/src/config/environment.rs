//! Settings from `STILLYOU_*` variables, and from the files that they name.

use std::{env, fs};

use anyhow::{Context, Result, ensure};
use config::Environment;

use super::FILE_VARIABLE;

/// A variable whose name ends so names a file that holds the value, as Docker and Kubernetes mount secrets.
const FROM_FILE: &str = "__FILE";

fn variable(name: String, value: String) -> Result<(String, String)> {
    let Some(setting) = name.strip_suffix(FROM_FILE) else { return Ok((name, value)) };
    ensure!(env::var_os(setting).is_none(), "set either {setting} or {name}, not both");
    let text = fs::read_to_string(&value).with_context(|| format!("cannot read {name}, {value}"))?;
    Ok((setting.to_owned(), text.trim_start_matches('\u{feff}').trim().to_owned()))
}

pub(super) fn environment() -> Result<Environment> {
    let variables = env::vars_os()
        .filter(|(name, _)| {
            name != FILE_VARIABLE && name.to_string_lossy().to_uppercase().starts_with("STILLYOU_")
        })
        .map(|(name, value)| {
            variable(name.to_string_lossy().into_owned(), value.to_string_lossy().into_owned())
        });
    let environment = Environment::with_prefix("STILLYOU")
        .source(Some(variables.collect::<Result<_>>()?))
        .prefix_separator("_")
        .separator("__")
        .try_parsing(true)
        .list_separator(",");
    let of_levels = ["low", "standard", "high"]
        .map(|level| ["actions", "routes"].map(|list| format!("policy.levels.{level}.{list}")));
    let lists = [
        "attestation.android.packages",
        "attestation.android.signing_certificates",
        "attestation.apple.app_ids",
        "face.mean",
        "face.deviation",
        "policy.approve_device_methods",
        "policy.teach_profile_methods",
        "policy.signals",
        "identity_provider.step_up_acr",
    ];
    let lists = lists.into_iter().chain(of_levels.iter().flatten().map(String::as_str));
    Ok(lists.fold(environment, Environment::with_list_parse_key))
}
