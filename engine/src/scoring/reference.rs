//! The session reference of one modality: the behaviour since the last authentication.

use std::collections::VecDeque;

use litemap::LiteMap;
use serde::{Deserialize, Serialize};

use super::{
    Embedding, Lesson,
    embedding::dot,
    styles::{Style, Styles},
};

/// Styles kept per context.
const STYLES: usize = 3;
/// What is left of a window's weight in the styles after each further one. Posture drifts.
const STYLES_KEEP: f32 = 0.985;
/// The same for the latest habit, which spans about five windows.
const LATEST_KEEPS: f32 = 0.8;
/// How many waiting windows stand for whoever holds the phone now.
const HOLDER_WINDOWS: usize = 4;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct Reference {
    habits: LiteMap<u8, Habit>,
    /// The newest windows. Trust takes a while to fall after a change of hands, and a reference that
    /// learned at once would get used to the thief first.
    waiting: VecDeque<Embedding>,
}

/// What has been learned in one context.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Habit {
    pub(super) styles: Styles,
    pub(super) latest: Style,
}

impl Reference {
    /// Whether an authentication has started it.
    pub(super) fn exists(&self) -> bool {
        !self.habits.is_empty()
    }

    /// How many windows it counts for.
    pub(super) fn weight(&self) -> f32 {
        self.habits.values().map(|habit| habit.styles.weight()).sum()
    }

    /// Learns a seed at once, and any other window if trust stands high `delay` windows later.
    pub(super) fn offer(&mut self, embedding: &Embedding, lesson: Lesson, delay: usize) {
        if lesson == Lesson::Seed {
            return self.learn(embedding);
        }
        let oldest = (self.waiting.len() >= delay).then(|| self.waiting.pop_front()).flatten();
        self.waiting.push_back(embedding.clone());
        if let Some(oldest) = oldest
            && lesson == Lesson::Trusted
            && self.exists()
        {
            self.learn(&oldest);
        }
    }

    /// Learns every waiting window.
    pub(super) fn vouch(&mut self) {
        std::mem::take(&mut self.waiting).iter().for_each(|embedding| self.learn(embedding));
    }

    fn learn(&mut self, embedding: &Embedding) {
        let window = Style::new(&embedding.values, 1.0);
        let blank = || Habit { styles: Styles::default(), latest: Style::new(&embedding.values, 0.0) };
        let habit = self.habits.entry(embedding.context).or_insert_with(blank);
        habit.latest.fade(LATEST_KEEPS);
        habit.latest.absorb(&window);
        habit.styles.fade(STYLES_KEEP);
        habit.styles.add(window, STYLES);
    }

    pub(super) fn habit(&self, context: u8) -> Option<&Habit> {
        self.habits.get(&context)
    }

    /// The styles of every context.
    pub(super) fn styles(&self) -> impl Iterator<Item = &Styles> {
        self.habits.values().map(|habit| &habit.styles)
    }

    /// The styles of every other context.
    pub(super) fn elsewhere(&self, context: u8) -> impl Iterator<Item = &Styles> {
        self.habits.iter().filter(move |(other, _)| **other != context).map(|(_, habit)| &habit.styles)
    }

    /// The mean similarity to the newest waiting windows in the same context, if there are any.
    pub(super) fn like_holder(&self, embedding: &Embedding) -> Option<f32> {
        let alike = self.waiting.iter().rev().filter(|other| other.context == embedding.context);
        let (sum, count) = alike.take(HOLDER_WINDOWS).fold((0.0, 0.0), |(sum, count), other| {
            (sum + dot(&other.values, &embedding.values), count + 1.0)
        });
        (count > 0.0).then(|| sum / count)
    }
}
