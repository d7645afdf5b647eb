//! The work that grows with a user's history: rebuilding the profile, and erasure.

use anyhow::Result;
use futures_util::future::try_join_all;
use stillyou_proto::v1::EraseUserRequest;

use super::{
    pace::{Run, timed},
    phone::{ENROLMENT_BATCHES, Phone, REFERENCE},
    report::Report,
    rig::Rig,
};

const USERS: u64 = 16;

/// Each leaves ten swipes and two walks. The larger number fills a device's quota of swipes.
const SIGN_INS: [u32; 2] = [12, 120];

pub(super) async fn measure(rig: &Rig, report: &mut Report) -> Result<()> {
    for sign_ins in SIGN_INS {
        let enrol = async |number| {
            let mut phone = Phone::connect(rig, format!("regular-{sign_ins}-{number}"), number).await?;
            for session in 0..sign_ins {
                phone.sign_in(&session.to_string()).await?;
                for _ in 0..ENROLMENT_BATCHES {
                    phone.send(REFERENCE).await?;
                }
            }
            phone.sign_in("last").await.map(|()| phone)
        };
        let mut phones = try_join_all((0..USERS).map(enrol)).await?;
        let rebuild = one_by_one(&mut phones, async |phone| phone.send(REFERENCE).await);
        report.cost(format!("first batch after {sign_ins} sign-ins"), rig.meter.measure(rebuild).await?);
        let erase = one_by_one(&mut phones, async |phone| {
            let request = EraseUserRequest { user_id: phone.user().to_owned() };
            Ok(rig.admin.clone().erase_user(request).await.map(drop)?)
        });
        report.cost(format!("erasure after {sign_ins} sign-ins"), rig.meter.measure(erase).await?);
    }
    Ok(())
}

async fn one_by_one(phones: &mut [Phone], act: impl AsyncFn(&mut Phone) -> Result<()>) -> Result<Run> {
    let mut run = Run::default();
    for phone in phones {
        run.record(timed(act(phone)).await);
    }
    Ok(run)
}
