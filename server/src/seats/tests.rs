use std::task::Waker;

use super::*;

fn full(most: usize) -> (Arc<Seats>, Vec<Arc<Seat>>) {
    let seats = Seats::new(most, Clock::manual());
    let taken = (0..most).map(|_| seats.take(None).unwrap()).collect();
    (seats, taken)
}

fn is_evicted(seat: &Arc<Seat>) -> bool {
    seat.is_evicted(&Context::from_waker(Waker::noop()))
}

#[test]
fn a_newcomer_takes_the_seat_of_the_oldest_stranger() {
    let (seats, taken) = full(3);
    taken[0].serve();
    assert!(seats.take(None).is_some());
    assert_eq!(Vec::from_iter(taken.iter().map(is_evicted)), [false, true, false]);
}

#[test]
fn those_who_were_served_keep_their_seats_until_they_fall_silent() {
    let (seats, taken) = full(2);
    taken.iter().for_each(|seat| seat.serve());
    assert!(seats.take(None).is_none());
    seats.clock.advance(SAFE_FOR);
    assert!(seats.take(None).is_some());
}

#[test]
fn unanswered_bytes_take_seats_until_they_are_answered() {
    let seats = Seats::new(4, Clock::manual());
    let seat = seats.take(None).unwrap();
    for _ in 0..10 {
        assert!(seat.receive(3 * SEAT_BYTES));
        seat.serve();
    }
    assert!(!seat.receive(4 * SEAT_BYTES));
    drop(seat);
    assert_eq!(seats.taken.load(Relaxed), 0);
}

#[test]
fn calls_that_will_not_leave_are_bounded_and_cost_their_connection() {
    let (connections, taken) = full(1);
    let seats = Seats::new(8, connections.clock.clone());
    let stuck: Vec<_> = (0..100).filter_map(|_| seats.take(Some(taken[0].clone()))).collect();
    assert_eq!((stuck.len(), is_evicted(&taken[0])), (10, false));
    seats.clock.advance(PATIENCE);
    seats.take(None);
    assert!(is_evicted(&taken[0]));
}

#[test]
fn those_who_have_left_are_forgotten() {
    let seats = Seats::new(10, Clock::manual());
    assert!((0..10_000).all(|_| seats.take(None).is_some()));
    assert!(seats.round.lock().unwrap().len() < 2 * LOOKS);
}
