//! Events on their way out: first as a draft, then as numbered batches that await acknowledgement.

use std::collections::VecDeque;

use prost::Message;
use stillyou_proto::{
    limits,
    rows::Event,
    v1::{AttachResponse, Batch, Events, Face, Signed},
};

use crate::draft::Draft;

/// What has become of the app's events so far.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Counters {
    /// Batches that the server acknowledged.
    pub batches_acknowledged: u64,
    /// Batches in the buffer now.
    pub batches_waiting: u64,
    /// Batches dropped from a full buffer.
    pub batches_dropped: u64,
    /// Batches that the server refused.
    pub batches_refused: u64,
    /// Events left out because no batch may hold them, such as a position that is not a number.
    pub events_discarded: u64,
}

/// A batch whose bytes are final. Its signature, once made, is final too.
struct Sealed {
    sequence: u64,
    payload: Vec<u8>,
    signature: Option<Vec<u8>>,
}

/// The bounded buffer. It has no clock, network or key of its own.
pub(crate) struct Outbox {
    /// The next batch, without its clock reading and events.
    next: Batch,
    pub draft: Draft,
    /// Consecutive numbers, oldest first. The signed ones come before the unsigned.
    sealed: VecDeque<Sealed>,
    bytes: usize,
    byte_limit: usize,
    counters: Counters,
}

impl Outbox {
    pub fn new(session: AttachResponse, byte_limit: usize) -> Self {
        let next = Batch {
            user_id: session.user_id,
            session_id: session.session_id,
            sequence: session.next_sequence,
            // Drawn per client, not per process: a successor may reuse a number that was still in
            // flight, and with the same boot id that would prove tampering.
            boot_id: rand::random::<[u8; 16]>().to_vec(),
            ..Batch::default()
        };
        Self {
            next,
            draft: Draft::default(),
            sealed: VecDeque::new(),
            bytes: 0,
            byte_limit,
            counters: Counters::default(),
        }
    }

    /// Adds an event to the draft, or counts it as discarded. True if the draft must now be sealed.
    #[must_use]
    pub fn record(&mut self, event: Option<Event>) -> bool {
        if !event.is_some_and(|event| self.draft.add(event)) {
            self.counters.events_discarded += 1;
        }
        self.draft.len() >= limits::BATCH_EVENTS
    }

    /// Turns the draft into a batch, unless it is empty. Numbers are given here, so that a dropped
    /// batch leaves a gap, which tells the server not to join the events on either side of it.
    pub fn seal(&mut self, clock_us: i64) {
        if let events @ Some(_) = self.draft.take() {
            self.push(clock_us, events, None);
        }
    }

    /// Gives a face a batch of its own, so that a face which the server refuses costs no events.
    pub fn seal_face(&mut self, clock_us: i64, face: Face) {
        if face.is_whole() && limits::is_clock_reading(face.time_us) {
            self.push(clock_us, None, Some(face));
        } else {
            self.counters.events_discarded += 1;
        }
    }

    fn push(&mut self, clock_us: i64, events: Option<Events>, face: Option<Face>) {
        let clock_us = clock_us.clamp(0, limits::COUNTER.cast_signed());
        let payload = Batch { clock_us, events, face, ..self.next.clone() }.encode_to_vec();
        self.bytes += payload.len();
        self.sealed.push_back(Sealed { sequence: self.next.sequence, payload, signature: None });
        self.next.sequence += 1;
        while self.bytes > self.byte_limit && self.sealed.len() > 1 {
            self.remove_oldest();
            self.counters.batches_dropped += 1;
        }
    }

    /// The oldest batch that needs a signature.
    pub fn unsigned(&self) -> Option<(u64, Vec<u8>)> {
        let batch = self.sealed.get(self.sealed.partition_point(|batch| batch.signature.is_some()))?;
        Some((batch.sequence, batch.payload.clone()))
    }

    pub fn signed(&mut self, sequence: u64, signature: Vec<u8>) {
        if let Ok(place) = self.sealed.binary_search_by_key(&sequence, |batch| batch.sequence) {
            self.sealed[place].signature = Some(signature);
        }
    }

    /// The oldest batch numbered `from` or later, if it has been signed.
    pub fn ready(&self, from: u64) -> Option<(u64, Signed)> {
        let batch = self.sealed.get(self.sealed.partition_point(|batch| batch.sequence < from))?;
        let signature = batch.signature.clone()?;
        Some((batch.sequence, Signed { payload: batch.payload.clone(), signature }))
    }

    pub fn acknowledged(&mut self, sequence: u64) {
        self.counters.batches_acknowledged += 1;
        self.settle(sequence);
    }

    pub fn refused(&mut self, sequence: u64) {
        self.counters.batches_refused += 1;
        self.settle(sequence);
    }

    /// Forgets every event.
    pub fn clear(&mut self) {
        self.draft = Draft::default();
        self.sealed = VecDeque::new();
        self.bytes = 0;
    }

    /// The numbers of the batches in the buffer.
    pub fn waiting(&self) -> std::ops::Range<u64> {
        self.next.sequence - self.sealed.len() as u64..self.next.sequence
    }

    pub fn counters(&self) -> Counters {
        Counters { batches_waiting: self.sealed.len() as u64, ..self.counters }
    }

    /// Answers come in order, so the batch is the oldest, unless it was dropped while in flight.
    fn settle(&mut self, sequence: u64) {
        if self.waiting().start == sequence {
            self.remove_oldest();
        } else {
            self.counters.batches_dropped = self.counters.batches_dropped.saturating_sub(1);
        }
    }

    fn remove_oldest(&mut self) {
        self.bytes -= self.sealed.pop_front().map_or(0, |batch| batch.payload.len());
    }
}

#[cfg(test)]
mod tests;
