//! The console's pages, with many sessions live and a long verdict log.

use anyhow::{Context, Result, ensure};
use reqwest::{StatusCode, header};

use super::{
    MEASURED,
    fleet::user,
    history,
    pace::{Run, timed},
    report::Report,
    rig::Rig,
};

const LIVE: u32 = 100_000;
const VISITS: usize = 20;

pub(super) async fn measure(rig: &Rig, report: &mut Report) -> Result<()> {
    history::revive(rig, LIVE).await?;
    let (http, console) = (rig.http()?, format!("{}/console", rig.http_url));
    let form = http
        .post(format!("{console}/sign-in"))
        .header(header::CONTENT_TYPE, "application/x-www-form-urlencoded");
    let signed_in = form.body(format!("key={}", rig.admin_key.0)).send().await?;
    let cookie = signed_in.headers().get(header::SET_COOKIE).context("the console refused the admin key")?;
    let handle =
        sqlx::query_scalar("SELECT to_hex(handle) FROM sessions WHERE user_id = $1 AND session_id = $2");
    let handle: String = handle.bind(user(0)).bind(MEASURED).fetch_one(&mut rig.database().await?).await?;
    for (name, page) in [
        ("overview", String::new()),
        ("live sessions", "/live".to_owned()),
        ("search", "/search?q=past".to_owned()),
        ("session", format!("/session?reference={handle}")),
        ("user", format!("/user?id={}", user(0))),
    ] {
        let visit = async || {
            let answer = http.get(format!("{console}{page}")).header(header::COOKIE, cookie).send().await?;
            ensure!(answer.status() == StatusCode::OK, "the {name} page answered {}", answer.status());
            Ok(answer.bytes().await?)
        };
        let visits = async {
            let mut run = Run::default();
            for _ in 0..VISITS {
                run.record(timed(visit()).await);
            }
            Ok(run)
        };
        report.cost(format!("console, {name}"), rig.meter.measure(visits).await?);
    }
    Ok(())
}
