//! Encryption at rest: a key per user, wrapped by one of the operator's keys.
//!
//! A sealed value is a random 12-byte nonce and then AES-256-GCM's output. Its associated data says
//! what it is and whose, so that a value copied to another row does not open.

use std::collections::BTreeMap;

use anyhow::{Context, Result, anyhow, ensure};
use aws_lc_rs::{
    aead::{AES_256_GCM, Aad, NONCE_LEN, Nonce, RandomizedNonceKey},
    hmac,
};
use base64::prelude::{BASE64_STANDARD, Engine};
use secrecy::ExposeSecret;
use stillyou_engine::ids::{DeviceId, UserId};

use crate::config::Encryption;

/// The operator's keys.
pub struct Keyring {
    current: String,
    keys: BTreeMap<String, Cipher>,
}

/// A user's key as it is stored.
#[derive(sqlx::FromRow)]
pub struct WrappedKey {
    /// The operator's key that opens it.
    pub key_id: String,
    /// The sealed key.
    pub wrapped_key: Vec<u8>,
}

/// A user's key, split by use.
pub struct UserKey {
    cipher: Cipher,
    tickets: hmac::Tag,
    /// Stands for the user in exports. Nothing links it to them without this key.
    pub pseudonym: u64,
}

/// What a sealed value is.
#[derive(Clone, Copy)]
pub enum Content<'a> {
    /// One of this device's samples.
    Sample(&'a DeviceId),
    /// One of this device's faces.
    Face(&'a DeviceId),
    /// This device's profile.
    Profile(&'a DeviceId),
    /// The checkpoint of the session with this id.
    Checkpoint(&'a str),
}

impl Keyring {
    /// Reads the `[encryption]` section.
    pub fn new(config: &Encryption) -> Result<Self> {
        let current = config.key_id.clone().context(
            "encryption.key_id is not set; name one of encryption.keys, which `openssl rand -base64 32` makes",
        )?;
        let mut keys = BTreeMap::new();
        for (id, key) in &config.keys {
            let bytes = BASE64_STANDARD.decode(key.expose_secret().trim()).unwrap_or_default();
            let cipher = Cipher::new(&bytes);
            keys.insert(
                id.clone(),
                cipher.with_context(|| format!("encryption.keys.{id} must be 32 bytes in base64"))?,
            );
        }
        ensure!(
            keys.contains_key(&current),
            "encryption.key_id is {current:?}, but encryption.keys has no such key"
        );
        Ok(Self { current, keys })
    }

    /// Makes a key for a new user.
    pub fn generate(&self, user: &UserId) -> Result<WrappedKey> {
        self.wrap(user.as_str(), super::secret().to_vec())
    }

    /// A user's key under the current key, unless it is there already.
    pub fn rewrap(&self, user: &UserId, wrapped: WrappedKey) -> Result<Option<WrappedKey>> {
        if wrapped.key_id == self.current {
            return Ok(None);
        }
        self.wrap(user.as_str(), self.unwrap(user.as_str(), wrapped)?).map(Some)
    }

    /// A value that shows which key is current, and tells nothing of it. No user has the empty id.
    pub fn proof(&self) -> Result<WrappedKey> {
        self.wrap("", Vec::new())
    }

    /// Whether a [`proof`](Self::proof) comes from the same current key.
    pub fn made(&self, proof: WrappedKey) -> bool {
        proof.key_id == self.current && self.unwrap("", proof).is_ok()
    }

    /// Opens a user's key.
    pub fn open(&self, user: &UserId, wrapped: WrappedKey) -> Result<UserKey> {
        let key = self.unwrap(user.as_str(), wrapped)?;
        let derive = |purpose: &[u8]| hmac::sign(&hmac::Key::new(hmac::HMAC_SHA256, &key), purpose);
        Ok(UserKey {
            cipher: Cipher::new(derive(b"seal").as_ref())?,
            tickets: derive(b"ticket"),
            pseudonym: derive(b"pseudonym").as_ref().first_chunk().copied().map_or(0, u64::from_be_bytes),
        })
    }

    fn wrap(&self, owner: &str, key: Vec<u8>) -> Result<WrappedKey> {
        Ok(WrappedKey {
            key_id: self.current.clone(),
            wrapped_key: self.key(&self.current)?.seal(owner, key)?,
        })
    }

    fn unwrap(&self, owner: &str, WrappedKey { key_id, wrapped_key }: WrappedKey) -> Result<Vec<u8>> {
        let key = self.key(&key_id)?.open(owner, wrapped_key);
        key.with_context(|| format!("encryption.keys.{key_id} is not the key that was used under this id"))
    }

    fn key(&self, id: &str) -> Result<&Cipher> {
        self.keys.get(id).with_context(|| format!("stored data needs encryption.keys.{id}, which is not set"))
    }
}

impl UserKey {
    /// Authenticates the user's tickets. It is large, and a live session has no use for it.
    pub(super) fn tickets(&self) -> hmac::Key {
        hmac::Key::new(hmac::HMAC_SHA256, self.tickets.as_ref())
    }

    /// Encrypts a value.
    pub fn seal(&self, content: Content, plain: Vec<u8>) -> Result<Vec<u8>> {
        self.cipher.seal(&content.label(), plain)
    }

    /// Decrypts a value that was sealed as the same content.
    pub fn open(&self, content: Content, sealed: Vec<u8>) -> Result<Vec<u8>> {
        self.cipher.open(&content.label(), sealed)
    }
}

impl Content<'_> {
    fn label(self) -> String {
        match self {
            Self::Sample(device) => format!("sample {}", device.0),
            Self::Face(device) => format!("face {}", device.0),
            Self::Profile(device) => format!("profile {}", device.0),
            Self::Checkpoint(session) => format!("checkpoint {session}"),
        }
    }
}

struct Cipher(RandomizedNonceKey);

impl Cipher {
    fn new(key: &[u8]) -> Result<Self> {
        RandomizedNonceKey::new(&AES_256_GCM, key).map(Self).map_err(|_| anyhow!("not an AES-256 key"))
    }

    fn seal(&self, label: &str, mut bytes: Vec<u8>) -> Result<Vec<u8>> {
        let nonce =
            self.0.seal_in_place_append_tag(Aad::from(label), &mut bytes).context("cannot encrypt")?;
        Ok([nonce.as_ref().as_slice(), &bytes].concat())
    }

    fn open(&self, label: &str, mut sealed: Vec<u8>) -> Result<Vec<u8>> {
        let (nonce, bytes) =
            sealed.split_first_chunk_mut::<NONCE_LEN>().context("a sealed value is cut short")?;
        let plain = self.0.open_in_place(Nonce::assume_unique_for_key(*nonce), Aad::from(label), bytes);
        Ok(plain.map_err(|_| anyhow!("a sealed value does not decrypt"))?.to_vec())
    }
}
