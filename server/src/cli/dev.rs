//! `stillyou dev`: the local server, left running with its data kept.

use std::{
    fs::{self, DirBuilder},
    net::SocketAddr,
    os::unix::fs::DirBuilderExt,
    path::PathBuf,
};

use anyhow::{Context, Result};
use stillyou_engine::bundle::Bundle;

use super::{output, private_file::PrivateFile, serve};
use crate::{
    config::{Config, LogFormat},
    local::{self, LocalServer, Options, postgres::Postgres},
};

#[derive(clap::Args)]
pub(super) struct Dev {
    /// Where to listen for gRPC; HTTP takes the next port. There is no TLS, so keep it on loopback
    #[arg(long, default_value = "127.0.0.1:50051")]
    listen: SocketAddr,
    /// Where to keep the database and keys [default: stillyou/dev in your data folder]
    #[arg(long, value_name = "FOLDER")]
    data_dir: Option<PathBuf>,
}

impl Dev {
    pub(super) async fn run(self, (mut config, bundle): (Config, Bundle)) -> Result<()> {
        config.log.format = LogFormat::Text;
        serve::start_logging(&config.log)?;
        let folder = self.data_dir.or_else(|| Some(dirs::data_dir()?.join("stillyou/dev")));
        let folder = std::path::absolute(folder.context("there is no home folder; pass --data-dir")?)?;
        let created = DirBuilder::new().recursive(true).mode(0o700).create(&folder);
        created.with_context(|| format!("cannot create {}", folder.display()))?;
        let postgres = Postgres::persistent(folder.join("postgres"))?;

        // These override the settings, so that `dev` never touches a production database.
        let key_file = folder.join("encryption.key");
        if !key_file.exists() {
            PrivateFile::prepare(&key_file, &local::new_encryption_key())?.put_in_place()?;
        }
        let url = postgres.url("postgres");
        let config_file = folder.join("stillyou.toml");
        let settings = format!("database.url = {}\n", serde_json::to_string(&url)?);
        PrivateFile::prepare(&config_file, &settings)?.put_in_place()?;
        config.encryption = local::encryption(fs::read_to_string(key_file)?);
        config.database.url = Some(url.into());
        (config.listen, config.http_listen) = (self.listen, None);

        let server =
            LocalServer::start(Options { bundle: Some(bundle), config: Some(config), ..Options::default() })
                .await?;
        let stop = serve::stop_signal()?;
        let quoted = config_file.display().to_string().replace('\'', r"'\''");
        output::line(format!(
            "# StillYou is listening without TLS. For a second terminal:\n\
             export ADDRESS={}\nexport BACKEND_KEY={}\nexport POLICY_KEY={}\nexport ADMIN_KEY={}\n\
             export STILLYOU_CONFIG='{quoted}'\nexport HTTP_URL={}",
            server.config().listen,
            server.backend_key.0,
            server.policy_key.0,
            server.admin_key.0,
            server.http_url(),
        ))?;
        stop.await;
        server.stop().await
    }
}
