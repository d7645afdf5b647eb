//! Gait: five seconds of motion while the person walks.

pub mod filtered;
mod frame;
pub(super) mod signal;
#[cfg(test)]
mod tests;
mod walking;

use stillyou_proto::v1::{Events, Sensor};

use super::track::Track;
use crate::{modality::Modality, window::Window};

/// Acceleration, then rate of turn, each along the up, swing and forward axes, at 50 Hz.
pub const INPUT_SHAPE: &[usize] = &[6, signal::POINTS];

/// The length of a window.
const WINDOW_US: i64 = 5_000_000;

/// At most 125 readings a second are kept.
const SLOT_US: i64 = 8_000;

/// How far to move on from a stretch that was not walking.
const HOP_US: i64 = 1_000_000;

/// How far one sensor's delivery may run behind the other's.
const SKEW_US: i64 = 2_000_000;

/// Cuts motion into windows of walking that never overlap. Where the batches were split makes no
/// difference, as long as the two sensors arrive within two seconds of each other.
#[derive(Debug, Default)]
pub struct Cutter {
    accelerometer: Track<SLOT_US>,
    gyroscope: Track<SLOT_US>,
    last_end_us: Option<i64>,
}

impl Cutter {
    /// Takes the next validated events and returns the windows that they complete, oldest first.
    pub fn extend(&mut self, events: &Events) -> Vec<Window> {
        for motion in &events.motion {
            match motion.sensor() {
                Sensor::Accelerometer => self.accelerometer.extend(motion),
                Sensor::Gyroscope => self.gyroscope.extend(motion),
                _ => {}
            }
        }
        let mut windows = Vec::new();
        while let Some((start_us, end_us)) = self.next_stretch() {
            let window = self.cut(start_us, end_us);
            self.accelerometer.forget_before(if window.is_some() { end_us } else { start_us + HOP_US });
            windows.extend(window);
        }
        if let Some(oldest_us) = self.accelerometer.oldest_us() {
            self.gyroscope.forget_before(oldest_us);
        }
        self.accelerometer.keep_last(WINDOW_US + SKEW_US);
        self.gyroscope.keep_last(WINDOW_US + 2 * SKEW_US);
        if !windows.is_empty() {
            self.accelerometer.shrink();
            self.gyroscope.shrink();
        }
        windows
    }

    /// The oldest stretch, once no more readings are expected for it.
    fn next_stretch(&self) -> Option<(i64, i64)> {
        let start_us = self.accelerometer.oldest_us()?;
        let end_us = start_us.checked_add(WINDOW_US)?;
        let patience_us = if self.gyroscope.has_reached(end_us) { 0 } else { SKEW_US };
        self.accelerometer.has_reached(end_us.checked_add(patience_us)?).then_some((start_us, end_us))
    }

    fn cut(&mut self, start_us: i64, end_us: i64) -> Option<Window> {
        let acceleration = self.accelerometer.unbroken(Sensor::Accelerometer, start_us..end_us)?;
        if !walking::is_walking(&signal::resample(&acceleration, start_us)) {
            return None;
        }
        let turn = self.gyroscope.unbroken(Sensor::Gyroscope, start_us..end_us);
        Some(Window {
            modality: Modality::Gait,
            start_us,
            end_us,
            pause_us: self.last_end_us.replace(end_us).map(|last_us| start_us.saturating_sub(last_us)),
            events: Events { motion: [acceleration].into_iter().chain(turn).collect(), ..Events::default() },
        })
    }
}

/// The encoder's input, in [`INPUT_SHAPE`]. It does not depend on how the phone is turned. Without a
/// gyroscope, the last three channels are zero.
pub fn input(window: &Window) -> Vec<f32> {
    let read = |sensor| {
        let motion = window.events.motion.iter().find(|motion| motion.sensor() == sensor)?;
        Some(signal::resample(motion, window.start_us))
    };
    let acceleration = read(Sensor::Accelerometer).unwrap_or(signal::SILENCE);
    frame::channels(&acceleration, read(Sensor::Gyroscope).as_ref()).as_flattened().to_vec()
}

/// Whether motion that gives this input would be taken for walking. No other ever becomes a window.
pub fn is_walk(input: &[f32]) -> bool {
    walking::is_walking(&frame::acceleration(input))
}
