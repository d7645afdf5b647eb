//! Binds a device's key to a session, or finds that session again.

use stillyou_engine::{
    events::check_phone,
    invalid::Invalid,
    session::{Conflict, Standing},
};
use stillyou_proto::{
    signing::Context,
    v1::{AttachResponse, Attachment, Signed},
};

use super::{Haste, Phones, device::user_key};
use crate::{
    attestation::{Flaw, Proof, Subject},
    crypto::{
        device_key::{Claimed, DeviceKey, Verified},
        sha256,
        ticket::Ticket,
    },
    refusal::Refusal,
    store::{Change, DeviceRow, SessionRow},
};

impl Phones {
    /// Answers a phone's introduction.
    pub async fn attach(&self, signed: Option<Signed>, stranger: bool) -> Result<AttachResponse, Refusal> {
        let _admitted = self.admission.admit(stranger, Haste::Hurried)?;
        let claimed = Claimed::<Attachment>::decode("attachment", signed, Context::Attachment)?;
        let key = DeviceKey::parse(&claimed.unverified().public_key)?;
        let attachment = key.verify(claimed).map_err(|_| Refusal::Forged)?;
        let (row, flaw) = if attachment.ticket.is_empty() {
            (self.resume(&key).await?, None)
        } else {
            self.join(&key, &attachment).await?
        };
        let verdict = self.authority.verdict(&row);
        Ok(AttachResponse {
            user_id: row.key.user().as_str().to_owned(),
            session_id: row.key.session().to_owned(),
            next_sequence: row.state.next_sequence(),
            decision: verdict.decision,
            key_protection: verdict.key_protection,
            attestation_flaw: flaw.map(|flaw| flaw.to_string()).unwrap_or_default(),
        })
    }

    /// Changes nothing, so replaying someone's request gains nothing.
    async fn resume(&self, device: &DeviceKey) -> Result<SessionRow, Refusal> {
        let authority = &self.authority;
        let key = authority.store.last_session_of(device.id()).await?.ok_or(Refusal::UnknownDevice)?;
        let row = authority.store.session(&key).await?.filter(|row| row.state.device() == Some(device.id()));
        let row = row.ok_or(Conflict::Over)?;
        row.state.check_monitored(&authority.rules().policy, authority.clock.now())?;
        Ok(row)
    }

    async fn join(
        &self,
        device: &DeviceKey,
        attachment: &Verified<Attachment>,
    ) -> Result<(SessionRow, Option<Flaw>), Refusal> {
        let rules = self.authority.rules();
        let (store, policy, id) = (&self.authority.store, &rules.policy, device.id());
        let phone = attachment.phone.clone().ok_or_else(|| Invalid::missing("phone"))?;
        check_phone(&phone).map_err(|invalid| invalid.within("phone"))?;
        let ticket = Ticket::decode(&attachment.ticket).ok_or(Refusal::BadTicket)?;
        let key = &ticket.key;
        let signed_in_at =
            ticket.verify(&user_key(store, &self.keyring, key.user()).await?.ok_or(Refusal::BadTicket)?)?;
        let attested = self.attest(attachment);

        let mut lock = store.lock(key.user()).await?.ok_or(Refusal::BadTicket)?;
        let last = lock.device(id).await?.map(|known| known.session_id);
        let rows = lock.sessions(&[key.session(), last.as_deref().unwrap_or_default()]).await?;
        // Read only now: until it was locked, the last session could still open a challenge.
        let known = lock.device(id).await?;
        let standing = known.as_ref().map(|known| (known.standing, known.standing_at));
        // An Android key can answer only the challenge that it was made with.
        let (proof, flaw) = match (attested, known.and_then(|known| known.proof)) {
            (Some(Ok(proof)), _) => (Some(proof), None),
            (_, Some(earlier)) => match self.attestations.uphold(&earlier) {
                Ok(()) => (Some(earlier), None),
                Err(flaw) => (None, Some(flaw)),
            },
            (attested, None) => (None, attested.and_then(Result::err)),
        };
        let history = lock.history().await?;
        let now = self.authority.clock.now();

        let row = rows.iter().find(|row| row.key == *key && row.state.signed_in_at() == signed_in_at);
        let row = row.ok_or(Conflict::TicketSpent)?;
        let mut state = row.state.clone();
        state.attach(id, standing, history, policy, now)?;
        if state.device() == Some(id) {
            state.set_key_protection(proof.as_ref().map(|proof| proof.protection).unwrap_or_default());
        }
        if let Some(flaw) = flaw {
            tracing::info!(%flaw, session = %row.handle, "an attestation proves nothing");
        }
        if state == row.state {
            return Ok((row.clone(), flaw));
        }

        let mut changes = Vec::new();
        if state.is_running(policy, now) {
            // A device has one session at a time, so a challenge cannot be dodged by keeping two.
            for previous in rows.iter().filter(|other| other.key != *key && other.state.device() == Some(id))
            {
                let mut ended = previous.state.clone();
                ended.replace();
                state.follow(&mut ended);
                self.held.invalidate(&previous.key);
                changes.push(Change::new(previous, ended, policy, now));
            }
            let joined = DeviceRow {
                id: id.clone(),
                public_key: attachment.public_key.clone(),
                phone,
                standing: Standing::Unapproved,
                standing_at: now,
                session_id: key.session().to_owned(),
                proof,
            };
            lock.put_device(&joined).await?;
            if row.state.device() != Some(id) {
                lock.clear_checkpoint(key).await?;
            }
        }
        let change = Change::new(row, state, policy, now);
        let row = change.row().clone();
        changes.push(change);
        lock.commit(&changes).await?;
        Ok((row, flaw))
    }

    /// Only for a ticket that we issued, as a chain's signatures cost far more than a batch's.
    fn attest(&self, attachment: &Attachment) -> Option<Result<Proof, Flaw>> {
        let challenge = sha256(attachment.ticket.as_bytes());
        let subject = Subject { challenge: challenge.as_ref(), public_key: &attachment.public_key };
        Some(self.attestations.verify(attachment.attestation.as_ref()?, subject, self.authority.clock.now()))
    }
}
