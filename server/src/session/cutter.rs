//! Follows a session's stream of batches, and cuts it into windows and clues.

use stillyou_engine::{
    bundle::Bundle,
    modality::Modality,
    screening::{Clues, Inspector},
    session::Stamp,
    window::{Window, Windower},
};
use stillyou_proto::v1::{Events, Phone};

/// Holds the unfinished windows. None spans a gap or a boot.
#[derive(Default)]
pub(super) struct Cutter {
    windower: Windower,
    inspector: Inspector,
    previous: Option<Stamp>,
}

impl Cutter {
    /// The windows that a batch completes, and its clues.
    pub(super) fn cut(
        &mut self,
        stamp: Stamp,
        events: Option<&Events>,
        phone: &Phone,
        bundle: &Bundle,
    ) -> (Vec<Window>, Clues) {
        if !self.previous.replace(stamp).is_some_and(|previous| stamp.follows(previous)) {
            self.windower = Windower::new(bundle.encoder(Modality::Burst).is_some());
            self.inspector = Inspector::default();
        }
        let Some(events) = events else { return Default::default() };
        let windows = self.windower.extend(events, phone);
        let clues = self.inspector.inspect(events, &windows);
        (windows, clues)
    }
}
