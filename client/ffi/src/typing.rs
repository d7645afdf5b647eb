//! Tells which changes of a text were keys of the soft keyboard, which reports no presses of its own.

use stillyou_client::{Key, v1::KeyKind};

/// A change this soon after a key is the keyboard's correction or the app's formatting of that key.
const SAME_KEY_US: i64 = 20_000;
/// A change this soon after a touch in the app came from its own keypad, and that press is recorded already.
const AFTER_TOUCH_US: i64 = 100_000;

#[derive(Default)]
pub(crate) struct Typing {
    deaf_until_us: Option<i64>,
}

impl Typing {
    pub fn touched(&mut self, time_us: i64) {
        self.ignore_until(time_us.saturating_add(AFTER_TOUCH_US));
    }

    /// The key that made the text `growth` characters longer, unless that was pasted, filled in or corrected.
    pub fn key(&mut self, time_us: i64, growth: i32) -> Option<Key> {
        let kind = match growth {
            _ if Some(time_us) < self.deaf_until_us => return None,
            1 => KeyKind::Character,
            -1 => KeyKind::Backspace,
            _ => return None,
        };
        self.ignore_until(time_us.saturating_add(SAME_KEY_US));
        Some(Key { kind: Some(kind), ..Key::default() })
    }

    fn ignore_until(&mut self, time_us: i64) {
        self.deaf_until_us = self.deaf_until_us.max(Some(time_us));
    }
}

#[cfg(test)]
mod tests {
    use KeyKind::{Backspace, Character};

    use super::*;

    fn kinds<const N: usize>(mut typing: Typing, changes: [(i64, i32); N]) -> [Option<KeyKind>; N] {
        changes.map(|(time_ms, growth)| typing.key(time_ms * 1000, growth)?.kind)
    }

    #[test]
    fn a_paste_a_correction_and_the_apps_formatting_are_no_keys() {
        assert_eq!(
            kinds(Typing::default(), [(0, 1), (2, 1), (90, 12), (200, 0), (201, 1), (400, -1), (900, -7)]),
            [Some(Character), None, None, None, Some(Character), Some(Backspace), None]
        );
    }

    #[test]
    fn a_press_on_the_apps_own_keypad_is_not_a_key_too() {
        let mut typing = Typing::default();
        typing.touched(1_000_000);
        assert_eq!(kinds(typing, [(1016, 1), (1400, 1)]), [None, Some(Character)]);
    }
}
