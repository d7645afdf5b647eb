//! What the operator decides: thresholds, lifetimes, and which sign-in methods are strong.

mod route;

use std::time::Duration;

use serde::{Deserialize, Serialize};
use stillyou_proto::v1::Level;

pub use self::route::Route;
use crate::{bundle::Thresholds, invalid::Invalid, screening::Signal};

/// The highest threshold that trust can reach.
pub const HIGHEST_THRESHOLD: f32 = 0.98;

/// The `[policy]` section of the config. `docs/configuration.md` describes each key for operators.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Policy {
    /// What each level needs.
    pub levels: Levels,
    /// How long after a sign-in a session is allowed before its phone attaches.
    #[serde(with = "humantime_serde")]
    pub grace: Duration,
    /// How long trust holds without evidence before it starts to decay.
    #[serde(with = "humantime_serde")]
    pub decay_after: Duration,
    /// How fast it then decays.
    #[serde(with = "humantime_serde")]
    pub half_life: Duration,
    /// The age past which a window can no longer raise trust.
    #[serde(with = "humantime_serde")]
    pub late_after: Duration,
    /// How much use of the screen under an open challenge ends in a deny.
    #[serde(with = "humantime_serde")]
    pub deny_after_use: Duration,
    /// How long a ticket admits a key.
    #[serde(with = "humantime_serde")]
    pub ticket_lifetime: Duration,
    /// How long a monitored session lives without a batch or an authentication.
    #[serde(with = "humantime_serde")]
    pub idle_lifetime: Duration,
    /// How long a session lives after its sign-in was reported.
    #[serde(with = "humantime_serde")]
    pub absolute_lifetime: Duration,
    /// How long samples that follow a challenge wait before they join the profile.
    #[serde(with = "humantime_serde")]
    pub quarantine: Duration,
    /// How long a challenge in shadow mode lasts, as nobody is asked to answer it.
    #[serde(with = "humantime_serde")]
    pub shadow_lapse: Duration,
    /// Sign-in methods that approve a new device without a challenge.
    pub approve_device_methods: Vec<String>,
    /// Methods after which behaviour is taken as the owner's at once.
    pub teach_profile_methods: Vec<String>,
    /// The signals that open a challenge.
    #[serde(default = "Signal::all")]
    pub signals: Vec<Signal>,
}

/// The three levels.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Levels {
    /// For looking at things.
    pub low: Needs,
    /// For ordinary use. Behaviour that takes trust below this level is suspect.
    pub standard: Needs,
    /// For moving money.
    pub high: Needs,
}

/// What one level needs.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Needs {
    /// The least trust.
    pub min_trust: f32,
    /// If set, good evidence or an authentication must be this recent.
    #[serde(default, with = "humantime_serde")]
    pub evidence_within: Option<Duration>,
    /// How recent an unmonitored session's authentication must be.
    #[serde(with = "humantime_serde")]
    pub unmonitored_within: Duration,
    /// Whether a monitored session needs a key that is attested to be in hardware.
    #[serde(default)]
    pub require_hardware: bool,
    /// The share of users for whom the level is enforced. The rest are in shadow mode.
    pub enforce_percent: u8,
    /// The named actions that need this level.
    #[serde(default)]
    pub actions: Vec<String>,
    /// The HTTP routes that need this level.
    #[serde(default)]
    pub routes: Vec<Route>,
}

impl Needs {
    /// Whether the level is enforced for a user of this [cohort](crate::ids::UserId::cohort).
    pub fn enforces(&self, cohort: u8) -> bool {
        cohort < self.enforce_percent
    }
}

impl Levels {
    /// Each level with its name in config, from low to high.
    pub fn each(&self) -> [(Level, &'static str, &Needs); 3] {
        [
            (Level::Low, "low", &self.low),
            (Level::Standard, "standard", &self.standard),
            (Level::High, "high", &self.high),
        ]
    }

    /// The strictest level that claims something, or the standard one if none does.
    fn strictest(&self, claims: impl Fn(&Needs) -> bool) -> Level {
        self.each()
            .into_iter()
            .rfind(|(.., needs)| claims(needs))
            .map_or(Level::Standard, |(level, ..)| level)
    }
}

impl Policy {
    /// The default policy around a bundle's fitted thresholds.
    pub fn new(thresholds: Thresholds) -> Self {
        let minutes = Duration::from_mins;
        let needs = |min_trust, evidence_within, unmonitored_within| Needs {
            min_trust,
            evidence_within,
            unmonitored_within,
            require_hardware: false,
            enforce_percent: 100,
            actions: Vec::new(),
            routes: Vec::new(),
        };
        // RFC 8176's names for a hardware key, several factors, and a smart card.
        let strong = ["hwk", "mfa", "sc"].map(String::from).to_vec();
        Self {
            levels: Levels {
                low: needs(thresholds.low, None, minutes(60)),
                standard: needs(thresholds.standard, None, minutes(15)),
                high: needs(thresholds.high, Some(minutes(2)), minutes(2)),
            },
            grace: Duration::from_secs(30),
            decay_after: minutes(2),
            half_life: minutes(3),
            late_after: Duration::from_secs(30),
            deny_after_use: minutes(5),
            ticket_lifetime: minutes(5),
            idle_lifetime: Duration::from_hours(1),
            absolute_lifetime: Duration::from_hours(12),
            quarantine: Duration::from_hours(72),
            shadow_lapse: minutes(2),
            approve_device_methods: strong.clone(),
            teach_profile_methods: strong,
            signals: Signal::all(),
        }
    }

    /// What `level` needs.
    pub fn needs(&self, level: Level) -> &Needs {
        match level {
            Level::Low => &self.levels.low,
            Level::Unspecified | Level::Standard => &self.levels.standard,
            Level::High => &self.levels.high,
        }
    }

    /// The level that a named action needs.
    pub fn level_of_action(&self, action: &str) -> Level {
        self.levels.strictest(|needs| needs.actions.iter().any(|named| named == action))
    }

    /// The level that an HTTP request needs. `target` is as the client sent it, query and all.
    pub fn level_of_route(&self, method: &str, target: &str) -> Level {
        let level = |path: Vec<_>| {
            self.levels.strictest(|needs| needs.routes.iter().any(|route| route.matches(method, &path)))
        };
        route::readings(target).into_iter().map(level).max().unwrap_or(Level::Standard)
    }

    /// Refuses thresholds that trust could never reach or never decay below, and other nonsense.
    pub fn check(&self) -> Result<(), Invalid> {
        let mut least = 0.15;
        for (_, name, needs) in self.levels.each() {
            if !(least..=HIGHEST_THRESHOLD).contains(&needs.min_trust) {
                let cause =
                    format!("must be from {least} to {HIGHEST_THRESHOLD}, and no less than the level below");
                return Err(Invalid::new(format!("levels.{name}.min_trust"), cause));
            }
            if needs.enforce_percent > 100 {
                return Err(Invalid::new(format!("levels.{name}.enforce_percent"), "must be from 0 to 100"));
            }
            least = needs.min_trust;
        }
        [
            ("half_life", self.half_life),
            ("late_after", self.late_after),
            ("deny_after_use", self.deny_after_use),
            ("ticket_lifetime", self.ticket_lifetime),
            ("idle_lifetime", self.idle_lifetime),
            ("absolute_lifetime", self.absolute_lifetime),
        ]
        .into_iter()
        .find(|(_, duration)| duration.is_zero())
        .map_or(Ok(()), |(name, _)| Err(Invalid::new(name, "must be longer than zero")))
    }
}
