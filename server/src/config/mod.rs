//! Settings, from a TOML file and `STILLYOU_*` variables. `docs/configuration.md` describes each.

mod attestation;
mod environment;
mod federation;
mod retention;

use std::{
    collections::BTreeMap,
    net::SocketAddr,
    num::{NonZeroU32, NonZeroUsize},
    path::{Path, PathBuf},
};

use anyhow::{Context, Result};
use config::{File, FileFormat, FileSourceFile};
use secrecy::SecretString;
use serde::Deserialize;
use stillyou_engine::{bundle::Bundle, modality::face::Calibration, policy::Policy};

use self::environment::environment;
pub use self::{
    attestation::{AndroidApps, AppleApps, AttestationSettings},
    federation::{Claims, IdentityProvider, Receiver, SharedSignals},
    retention::Retention,
};

/// Names the file, and so is the one `STILLYOU_*` variable that is not a setting.
pub const FILE_VARIABLE: &str = "STILLYOU_CONFIG";

/// The policy's defaults come from the engine and the bundle.
const DEFAULTS: &str = r#"
    listen = "0.0.0.0:50051"
    database.connections = 16
    limits = { connections = 16384, calls = 16384, batches_in_flight = 2048, batches_per_second = 20, live_sessions = 100000 }
    retention = { evidence = "7days", sessions = "90days", samples = "365days", devices = "400days", audit = "400days" }
    log = { format = "json", filter = "info,sqlx=warn,ort=warn" }
"#;

/// Everything that an operator can set.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
#[allow(missing_docs)]
pub struct Config {
    /// The file that these came from, whose policy a server follows.
    #[serde(skip)]
    pub file: Option<PathBuf>,
    pub listen: SocketAddr,
    pub http_listen: Option<SocketAddr>,
    pub bundle: Option<PathBuf>,
    pub onnx_runtime: Option<PathBuf>,
    pub database: Database,
    pub tls: Option<Tls>,
    #[serde(default)]
    pub encryption: Encryption,
    #[serde(default)]
    pub attestation: AttestationSettings,
    pub face: Option<FaceSettings>,
    pub identity_provider: Option<IdentityProvider>,
    pub shared_signals: Option<SharedSignals>,
    pub limits: Limits,
    pub retention: Retention,
    pub log: Log,
    pub traces: Option<Traces>,
    pub policy: Policy,
}

/// Where Postgres is.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
#[allow(missing_docs)]
pub struct Database {
    pub url: Option<SecretString>,
    pub connections: NonZeroU32,
    /// Set by `stillyou recover`, which alone may use a restored database.
    #[serde(skip)]
    pub recovering: bool,
}

/// The listener's PEM files.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
#[allow(missing_docs)]
pub struct Tls {
    pub certificate: PathBuf,
    pub key: PathBuf,
    pub client_ca: Option<PathBuf>,
}

/// The operator's keys by id, and the id of the one that wraps new users' keys.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[allow(missing_docs)]
pub struct Encryption {
    pub key_id: Option<String>,
    pub keys: BTreeMap<String, SecretString>,
}

/// The operator's face model, and how pixels become its input: `(value - mean) / deviation`.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
#[allow(missing_docs)]
pub struct FaceSettings {
    pub model: PathBuf,
    pub width_px: u32,
    pub height_px: u32,
    pub mean: [f32; 3],
    pub deviation: [f32; 3],
    #[serde(default)]
    pub bgr: bool,
    #[serde(default)]
    pub channels_last: bool,
    pub calibration: Option<Calibration>,
}

/// How much one replica takes on.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
#[allow(missing_docs)]
pub struct Limits {
    pub connections: NonZeroU32,
    pub calls: NonZeroU32,
    pub batches_in_flight: NonZeroUsize,
    pub batches_per_second: NonZeroU32,
    pub live_sessions: NonZeroU32,
}

/// What goes to standard error.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
#[allow(missing_docs)]
pub struct Log {
    pub format: LogFormat,
    pub filter: String,
}

/// Where OpenTelemetry traces go, and for how many calls.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
#[allow(missing_docs)]
pub struct Traces {
    pub collector: String,
    pub ca: Option<PathBuf>,
    #[serde(default = "one_percent")]
    pub sample_percent: f64,
}

fn one_percent() -> f64 {
    1.0
}

/// How log events are written.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum LogFormat {
    /// One JSON object per line.
    Json,
    /// For people.
    Text,
}

impl Config {
    /// The defaults for `bundle`, whatever the environment says.
    pub fn defaults(bundle: &Bundle) -> Result<Self> {
        Self::over_defaults(config::Config::default(), bundle)
    }

    /// Reads `file` and then the environment, and loads the bundle that they name.
    pub fn load(file: Option<&Path>) -> Result<(Self, Bundle)> {
        let files = Vec::from_iter(file.map(toml_file));
        let given =
            config::Config::builder().add_source(files).add_source(environment()?).build().context(BAD)?;
        let bundle = match given.get::<PathBuf>("bundle") {
            Ok(folder) => crate::bundle::from_folder(&folder)?,
            Err(_) => crate::bundle::shipped()?,
        };
        Ok((
            Self { file: file.map(Path::to_owned), ..Self::over_defaults(given, &bundle).context(BAD)? },
            bundle,
        ))
    }

    /// Reads the file's new text as a start would, but for a bundle that is already running.
    pub(crate) fn reread(text: &str, bundle: &Bundle) -> Result<Self> {
        let file = File::from_str(text.trim_start_matches('\u{feff}'), FileFormat::Toml);
        Self::over_defaults(
            config::Config::builder().add_source(file).add_source(environment()?).build()?,
            bundle,
        )
    }

    /// Reads a file that the environment is not to override.
    pub(crate) fn from_file_alone(file: &Path, bundle: &Bundle) -> Result<Self> {
        let read =
            || Self::over_defaults(config::Config::builder().add_source(toml_file(file)).build()?, bundle);
        read().with_context(|| format!("cannot use {}", file.display()))
    }

    /// Where the HTTP doors listen: on the port after gRPC's, unless that is set or left to the system.
    pub fn http_address(&self) -> SocketAddr {
        let port = if self.listen.port() == 0 { 0 } else { self.listen.port().wrapping_add(1) };
        self.http_listen.unwrap_or(SocketAddr::new(self.listen.ip(), port))
    }

    fn over_defaults(given: config::Config, bundle: &Bundle) -> Result<Self> {
        let policy = BTreeMap::from([("policy", Policy::new(bundle.thresholds()))]);
        let config: Self = config::Config::builder()
            .add_source(File::from_str(DEFAULTS, FileFormat::Toml))
            .add_source(config::Config::try_from(&policy)?)
            .add_source(given)
            .build()?
            .try_deserialize()?;
        config.policy.check().map_err(|invalid| invalid.within("policy"))?;
        config.attestation.check(&config.policy)?;
        config.retention.check()?;
        config.identity_provider.iter().try_for_each(IdentityProvider::check)?;
        Ok(config)
    }
}

fn toml_file(path: &Path) -> File<FileSourceFile, FileFormat> {
    File::from(path).format(FileFormat::Toml)
}

const BAD: &str = "bad setting in the config file or a STILLYOU_* variable";
