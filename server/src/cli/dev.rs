//! `stillyou dev`: the local server, left running with its data kept.

use std::{
    fs::{self, DirBuilder},
    io::{self, IsTerminal},
    net::{IpAddr, SocketAddr},
    os::unix::fs::DirBuilderExt,
    path::PathBuf,
};

use anyhow::{Context, Result};
use qrcode::{EcLevel, QrCode, render::unicode::Dense1x2};
use stillyou_engine::bundle::Bundle;

use super::{output, private_file::PrivateFile, serve};
use crate::{
    config::{Config, LogFormat},
    console,
    local::{self, KEY_ID, LocalServer, Options, postgres::Postgres},
    try_it::Page,
};

#[derive(clap::Args)]
pub(super) struct Dev {
    /// Where to listen for gRPC. HTTP and the console take the next port, and the page to try it on the
    /// one after. Only the page can have TLS, so keep this on loopback
    #[arg(long, default_value = "127.0.0.1:50051")]
    listen: SocketAddr,
    /// Offer the page, and nothing else, to phones on the local network, and print a QR code for it
    /// [default: every interface]
    #[arg(long, value_name = "IP", num_args = 0..=1, default_missing_value = "0.0.0.0")]
    lan: Option<IpAddr>,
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
            PrivateFile::prepare(&key_file, [Ok(local::new_encryption_key())])?.put_in_place()?;
        }
        let url = postgres.url("postgres");
        let (config_file, key) = (folder.join("commands.generated.toml"), fs::read_to_string(key_file)?);
        let settings = format!(
            "# `stillyou dev` rewrites this at each start.\ndatabase.url = {}\n\
             encryption = {{ key_id = '{KEY_ID}', keys.{KEY_ID} = '{}' }}\n",
            serde_json::to_string(&url)?,
            key.trim(),
        );
        PrivateFile::prepare(&config_file, [Ok(settings)])?.put_in_place()?;
        config.encryption = local::encryption(key);
        config.database.url = Some(url.into());
        (config.listen, config.http_listen) = (self.listen, None);

        let server =
            LocalServer::start(Options { bundle: Some(bundle), config: Some(config), ..Options::default() })
                .await?;
        let port = if self.listen.port() == 0 { 0 } else { self.listen.port().wrapping_add(2) };
        let page_address = SocketAddr::new(self.lan.unwrap_or(self.listen.ip()), port);
        let for_phones = self.lan.is_some() || !page_address.ip().is_loopback();
        let page = Page::serve(&server, page_address, for_phones).await?;
        let stop = serve::stop_signal()?;
        let quoted = config_file.display().to_string().replace('\'', r"'\''");
        let http_url = server.http_url();
        output::line(format!(
            "# StillYou is listening without TLS. For a second terminal:\n\
             export ADDRESS={}\nexport BACKEND_KEY={}\nexport POLICY_KEY={}\nexport ADMIN_KEY={}\n\
             export STILLYOU_CONFIG='{quoted}'\nexport HTTP_URL={http_url}\n\
             \n# The console, with ADMIN_KEY: {http_url}{}\n# Try it with your own hands: {}\n{}",
            server.config().listen,
            server.backend_key.0,
            server.policy_key.0,
            server.admin_key.0,
            console::HOME,
            page.url,
            if for_phones {
                qr_code(&page.url)?
            } else {
                "# For a phone, start again with --lan.".to_owned()
            },
        ))?;
        stop.await;
        server.stop().await
    }
}

/// Each line is a comment, so that all that `dev` prints can be pasted into a shell.
fn qr_code(url: &str) -> Result<String> {
    let code = QrCode::with_error_correction_level(url, EcLevel::L)?.render::<Dense1x2>().build();
    // Black on white whatever the terminal's colours, as not every camera reads the negative.
    let (ink, plain) = if io::stdout().is_terminal() { ("\x1b[30;107m", "\x1b[0m") } else { ("", "") };
    let rows: String = code.lines().map(|row| format!("# {ink}{row}{plain}\n")).collect();
    Ok(format!(
        "{rows}# Scan this on the same network. The certificate is self-signed, so pass the browser's warning."
    ))
}
