//! The string that carries a sign-in from the backend, through the app, to `Attach`.
//!
//! It is computed rather than stored, so a repeated `Start` gives the same one and a database dump
//! holds none. The session's state makes it one-time.

use aws_lc_rs::hmac;
use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use prost::Message;
use stillyou_engine::{ids::SessionKey, time::Time};

use super::keyring::UserKey;
use crate::refusal::Refusal;

#[derive(Clone, Message)]
struct Wire {
    #[prost(string, tag = "1")]
    user: String,
    #[prost(string, tag = "2")]
    session: String,
    #[prost(int64, tag = "3")]
    signed_in_at: i64,
    #[prost(bytes, tag = "4")]
    tag: Vec<u8>,
}

/// A decoded ticket, which may be forged.
pub struct Ticket {
    /// The session that it names.
    pub key: SessionKey,
    signed_in_at: Time,
    tag: Vec<u8>,
}

fn message(key: &SessionKey, signed_in_at: Time) -> Vec<u8> {
    [&signed_in_at.0.to_be_bytes(), key.session().as_bytes()].concat()
}

impl Ticket {
    /// The ticket for one sign-in to one session.
    pub fn issue(key: &SessionKey, signed_in_at: Time, user_key: &UserKey) -> String {
        let wire = Wire {
            user: key.user().as_str().to_owned(),
            session: key.session().to_owned(),
            signed_in_at: signed_in_at.0,
            tag: hmac::sign(&user_key.tickets(), &message(key, signed_in_at)).as_ref().to_vec(),
        };
        BASE64_URL_SAFE_NO_PAD.encode(wire.encode_to_vec())
    }

    /// Reads a ticket.
    pub fn decode(text: &str) -> Option<Self> {
        let wire = Wire::decode(BASE64_URL_SAFE_NO_PAD.decode(text).ok()?.as_slice()).ok()?;
        let key = SessionKey::new(wire.user, wire.session).ok()?;
        Some(Self { key, signed_in_at: Time(wire.signed_in_at), tag: wire.tag })
    }

    /// The time of the sign-in that the ticket was issued for, if we issued it.
    pub fn verify(&self, user_key: &UserKey) -> Result<Time, Refusal> {
        let verified = hmac::verify(&user_key.tickets(), &message(&self.key, self.signed_in_at), &self.tag);
        verified.map(|()| self.signed_in_at).map_err(|_| Refusal::BadTicket)
    }
}
