//! `stillyou users`.

use std::path::PathBuf;

use anyhow::Result;
use stillyou_engine::ids::UserId;

use super::{output, private_file::PrivateFile};
use crate::{
    authority::{Authority, Enrolled, Receipt},
    config::Encryption,
    crypto::keyring::Keyring,
    store::SampleCount,
    wording,
};

#[derive(clap::Subcommand)]
pub(super) enum Users {
    /// List users in the order of their ids
    List {
        /// Start after this id
        #[arg(long, default_value = "", hide_default_value = true)]
        after: String,
        /// How many to list
        #[arg(long, default_value_t = 100)]
        limit: u32,
    },
    /// Show a user's devices and how many samples each has
    Show {
        /// The user's id
        user: String,
    },
    /// Write all that is stored about a user, decrypted, as one JSON object per line
    Export {
        /// The user's id
        user: String,
        /// The new file, which only you will be able to read
        #[arg(long, value_name = "FILE")]
        out: PathBuf,
    },
    /// Delete a user's samples and profiles, so that they enrol anew
    ResetProfile(Confirmed),
    /// Delete a user's biometrics, and leave their sessions unmonitored until the backend renews consent
    WithdrawConsent(Confirmed),
    /// Delete a user with all their devices, sessions, samples and history
    Erase(Confirmed),
}

#[derive(clap::Args)]
pub(super) struct Confirmed {
    /// The user's id
    user: String,
    /// Confirm; this cannot be undone
    #[arg(long, required = true)]
    yes: bool,
}

impl Users {
    pub(super) async fn run(self, authority: &Authority, keys: &Encryption) -> Result<()> {
        let store = &authority.store;
        match self {
            Self::List { after, limit } => {
                let rows = store.users(&after, limit).await?.into_iter().map(|user| {
                    [
                        user.id,
                        wording::time(user.created_at),
                        user.devices.to_string(),
                        user.sessions.to_string(),
                    ]
                });
                output::table(["USER", "FIRST SEEN", "DEVICES", "SESSIONS"], rows, "No users.")
            }
            Self::Show { user } => show(authority, &UserId::new(user)?).await,
            Self::Export { user, out } => {
                let records = authority.export_user(&UserId::new(user)?, &Keyring::new(keys)?).await?;
                PrivateFile::prepare(&out, records.map(|record| Ok(record? + "\n")))?.put_in_empty_place()?;
                output::line(format!("Wrote {}.", out.display()))
            }
            Self::ResetProfile(named) => erased(authority.reset_profile(&UserId::new(named.user)?).await?),
            Self::WithdrawConsent(named) => {
                erased(authority.withdraw_consent(&UserId::new(named.user)?).await?)
            }
            Self::Erase(named) => erased(authority.erase_user(&UserId::new(named.user)?).await?),
        }
    }
}

fn erased(receipt: Receipt) -> Result<()> {
    output::line(format!("Erased. Keep this receipt for as long as older backups: {receipt}"))
}

async fn show(authority: &Authority, user: &UserId) -> Result<()> {
    let rows = authority.devices(user).await?.into_iter().map(|Enrolled { device, samples }| {
        let samples = samples.iter().map(|SampleCount { modality, all, quarantined }| match quarantined {
            0 => format!("{all} {modality}"),
            _ => format!("{all} {modality} ({quarantined} in quarantine)"),
        });
        [
            device.id.0.chars().take(12).collect(),
            device.phone.model,
            format!("{:?}", device.standing).to_lowercase(),
            device.session_id,
            samples.collect::<Vec<_>>().join(", "),
        ]
    });
    output::table(["DEVICE", "MODEL", "STANDING", "LAST SESSION", "SAMPLES"], rows, "No device has attached.")
}
