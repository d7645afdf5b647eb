//! Joins a session, or finds it again.

use std::sync::Arc;

use stillyou_proto::{
    signing::Context,
    v1::{AttachRequest, AttachResponse, Attachment},
};
use tokio::time::{Instant, sleep};

use crate::{
    Error, Options, Server, Signer,
    backoff::Backoff,
    server::reply_within,
    signer::{attestation_challenge, sign, with_signer},
};

/// Adds the public key and any attestation to `attachment` and sends it, again and again while the server is unavailable.
pub(crate) async fn attach(
    server: &mut Server,
    signer: &Arc<dyn Signer>,
    attachment: Attachment,
    options: &Options,
) -> Result<AttachResponse, Error> {
    let signed = with_signer(signer, |signer| {
        let attestation = match attachment.ticket.as_str() {
            "" => None,
            ticket => signer.attest(&attestation_challenge(ticket))?,
        };
        sign(
            signer,
            Context::Attachment,
            &Attachment { public_key: signer.public_key()?, attestation, ..attachment },
        )
    });
    let request = AttachRequest { attachment: Some(signed.await?) };
    let began = Instant::now();
    let mut backoff = Backoff::new(options);
    loop {
        let status =
            match reply_within(options.reply_timeout, server.telemetry().attach(request.clone())).await {
                Ok(response) => return Ok(response.into_inner()),
                Err(status) => status,
            };
        let error = Error::from(&status);
        let pause = backoff.pause_after(&status);
        if !matches!(error, Error::Unavailable(_)) || began.elapsed() + pause > options.patience {
            return Err(error);
        }
        server.hang_up();
        sleep(pause).await;
    }
}
