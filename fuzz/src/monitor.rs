//! One session from batch to verdict, as the server drives it, asserting what must always hold.

use std::{
    fs,
    path::Path,
    sync::{Arc, LazyLock},
    time::Duration,
};

use stillyou_engine::{
    bundle::Bundle,
    events::is_touched,
    modality::Modality,
    policy::Policy,
    scoring::{Embedding, Profile},
    session::{Arrival, Authentication, Session, Stamp},
    time::Time,
    tracker::{Context, Tracker},
    window::Window,
};
use stillyou_proto::v1::{Batch, Level, Phone};

/// The shipped bundle. Fuzzers and tests alike run at the top of the repository.
pub static BUNDLE: LazyLock<Bundle> =
    LazyLock::new(|| Bundle::load(|name| fs::read(Path::new("models").join(name))).unwrap());

static POLICY: LazyLock<Policy> = LazyLock::new(|| Policy::new(BUNDLE.thresholds()));

pub struct Monitor {
    pub profile: Profile,
    pub tracker: Tracker,
    session: Session,
    now: Time,
}

impl Monitor {
    /// Just after a strong sign-in.
    pub fn new() -> Self {
        let (policy, now) = (&*POLICY, Time(1_800_000_000_000_000));
        let sign_in = Authentication::new(now, &["hwk".into()], policy, now).unwrap();
        let session = Session::attached(sign_in, policy, now).unwrap();
        Self { profile: Profile::default(), tracker: Tracker::default(), session, now }
    }

    /// Takes a valid batch, a second after the last. Returns how many of its windows gave evidence.
    pub fn take(&mut self, batch: &Batch, windows: Vec<(Window, Embedding)>) -> usize {
        let Self { profile, tracker, session, now } = self;
        *now = *now + Duration::from_secs(1);
        let (policy, now) = (&*POLICY, *now);
        let trust = |session: &Session| session.verdict(Level::Standard, policy, now).trust;
        let before = trust(session);
        let stamp = Stamp {
            sequence: batch.sequence,
            boot: batch.boot_id[0].into(),
            digest: 0,
            clock_us: batch.clock_us,
            touched: batch.events.as_ref().is_some_and(is_touched),
        };
        let Ok(Arrival::Counted(timing)) = session.receive(stamp, policy, now) else { return 0 };
        let windows: Vec<_> = windows.into_iter().map(|(window, it)| (Arc::new(window), it)).collect();
        let context = Context { bundle: &BUNDLE, policy, profile, now };
        let evidence = tracker.observe(session, timing, &windows, context).evidence;

        assert!(evidence.iter().all(|(_, it)| it.log_odds.is_finite() && it.profile.is_finite()));
        assert!((0.0..=1.0).contains(&trust(session)));
        let vouched = evidence.iter().any(|(_, it)| it.log_odds > 0.0);
        assert!(vouched || trust(session) <= before, "trust rose without evidence");
        evidence.len()
    }

    /// JSON has no NaN, so a state that held one would be committed and never open again.
    pub fn assert_storable(&self) {
        let stored = serde_json::to_vec(&self.session).unwrap();
        assert_eq!(serde_json::from_slice::<Session>(&stored).unwrap(), self.session);
    }
}

impl Default for Monitor {
    fn default() -> Self {
        Self::new()
    }
}

/// Stands in for an encoder by repeating `input` to the width of its output. ONNX Runtime would take
/// most of a fuzzer's time, and show it no coverage.
pub fn embed(modality: Modality, phone: &Phone, input: &[f32]) -> Embedding {
    let width =
        BUNDLE.fit(modality).map_or(0, |fit| fit.background.anywhere[0].len() + fit.contexts as usize);
    let output: Vec<_> = input.iter().copied().cycle().take(width).collect();
    BUNDLE.embedding(modality, phone, &output)
}
