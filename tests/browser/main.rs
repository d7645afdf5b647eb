//! The mock bank and the console in real Chromium, against `stillyou dev`. `.ci/browser` runs it.
//!
//! The hands are simulated, so this says nothing of accuracy.

#![allow(
    clippy::expect_used,
    clippy::panic,
    clippy::unwrap_used,
    reason = "a failed step should stop its test"
)]

mod chromium;
mod hands;

use std::process::Stdio;

use serde_json::{Value, json};
use stillyou::demo::phone::{Activity, Person};
use tempfile::TempDir;
use tokio::{
    io::{AsyncBufReadExt, BufReader},
    process::{Child, Command},
};

use self::{
    chromium::{Chromium, DESK, NARROW, PHONE},
    hands::{Hands, tap},
};

const CHALLENGE: &str = "Is it still you?";
const WHY: &str = "The way the phone is handled has changed since the sign-in.";

/// `stillyou dev`, and what it printed.
struct Dev {
    printed: Vec<String>,
    _process: Child,
    _data: TempDir,
}

impl Dev {
    async fn start(arguments: &[&str]) -> Self {
        let data = tempfile::tempdir().unwrap();
        let mut command = Command::new(env!("CARGO_BIN_EXE_stillyou"));
        command.args(["dev", "--listen", "127.0.0.1:0", "--data-dir"]).arg(data.path()).args(arguments);
        let mut process = command.stdout(Stdio::piped()).kill_on_drop(true).spawn().unwrap();
        let mut lines = BufReader::new(process.stdout.take().unwrap()).lines();
        let mut printed = Vec::<String>::new();
        while !printed.last().is_some_and(|line| line.contains("Scan this") || line.contains("--lan")) {
            printed.push(lines.next_line().await.unwrap().unwrap());
        }
        Self { printed, _process: process, _data: data }
    }

    fn after(&self, words: &str) -> &str {
        self.printed.iter().find_map(|line| line.split_once(words)).unwrap().1
    }
}

/// Photographs a page of the console on a desk and on a narrow screen, where it must not scroll sideways.
async fn inspect(desk: &mut Chromium, name: &str) {
    desk.photograph(name, true).await;
    desk.resize(NARROW).await;
    assert_eq!(desk.run("document.documentElement.scrollWidth").await, NARROW.0, "{name} is too wide");
    desk.photograph(&format!("{name}-narrow"), true).await;
    desk.resize(DESK).await;
}

/// By keyboard alone: follows a link or presses a button, and waits for `text`.
async fn choose(desk: &mut Chromium, label: &str, text: &str) {
    desk.tab_to(label).await;
    desk.press("Enter").await;
    desk.until(text).await;
}

async fn search(desk: &mut Chromium, sought: &str, text: &str) {
    desk.tab_to("User, session or reference").await;
    desk.type_text(sought).await;
    desk.press("Enter").await;
    desk.until(text).await;
}

/// The owner types, pays and scrolls for a minute, and is never challenged.
async fn be_the_owner(phone: &mut Chromium, hands: &mut Hands) {
    tap(phone, "sign-in").await;
    phone.until("Scroll up and down").await;
    tap(phone, "message").await;
    for _ in 0..10 {
        hands.second(phone, Activity::Typing).await;
    }
    phone.press("Enter").await;
    phone.until("no money moved").await;
    phone.photograph("bank-account", false).await;
    phone.run("moves = 0; addEventListener('touchmove', () => moves++)").await;
    for swipes in 1..90 {
        hands.second(phone, Activity::Swiping).await;
        assert!(
            !phone.shows(CHALLENGE).await,
            "the owner was challenged: {}",
            phone.run("why.innerText").await
        );
        if phone.shows("hand the phone to a friend").await {
            // Chrome's own scrolling would leave about two of a swipe's nine moves.
            assert_eq!(phone.run(&format!("moves > 5 * {swipes} && scrollY > 1000")).await, true);
            return;
        }
    }
    panic!("the page never asked for a friend");
}

/// Gives the reference on the challenge.
async fn be_the_friend(phone: &mut Chromium, hands: &mut Hands) -> String {
    hands.pass_to(Person::thief());
    for _ in 0..60 {
        hands.second(phone, Activity::Swiping).await;
        if phone.shows(CHALLENGE).await {
            phone.until(WHY).await;
            return phone.run("reference.innerText").await.as_str().unwrap().to_owned();
        }
    }
    panic!("the friend was not challenged");
}

/// The README's picture: the challenge beside its explanation.
async fn side_by_side(desk: &mut Chromium, phone: &str, console: &str) {
    let style = "height: 700px; border: 1px solid #bbb; border-radius: 14px";
    let images = [phone, console]
        .map(|png| format!("<img style='{style}' src='data:image/png;base64,{png}'>"))
        .join("");
    desk.resize((1502, 730, 1.0)).await;
    desk.open("about:blank", "").await;
    let page = format!(
        "<meta name=viewport content='width=device-width'><body style='display: flex; gap: 24px; margin: 14px'>{images}"
    );
    desk.run(&format!(
        "document.write({}); Promise.all([...document.images].map(image => image.decode()))",
        json!(page)
    ))
    .await;
    desk.photograph("takeover", false).await;
}

#[tokio::test]
async fn a_friend_is_challenged_on_the_page_and_the_console_explains_it() {
    let dev = Dev::start(&["--lan", "127.0.0.1"]).await;
    assert!(dev.printed.iter().any(|line| line.contains('█')), "no QR code was printed");
    let mut desk = Chromium::start(DESK).await;
    desk.open(dev.after("ADMIN_KEY: "), "API key").await;
    inspect(&mut desk, "sign-in").await;
    desk.type_text(dev.after("ADMIN_KEY=")).await;
    desk.press("Enter").await;
    desk.until("No session is running").await;
    inspect(&mut desk, "overview-empty").await;

    let mut phone = Chromium::start(PHONE).await;
    let mut hands = Hands::of(Person::owner(), &mut phone).await;
    phone.open(dev.after("own hands: "), "Can it tell you from a friend?").await;
    phone.photograph("bank-welcome", false).await;
    be_the_owner(&mut phone, &mut hands).await;
    let reference = be_the_friend(&mut phone, &mut hands).await;
    let challenge = phone.photograph("bank-challenge", false).await;
    let extractable =
        "import('./device.js').then(it => it.thisDevice()).then(it => it.keys.privateKey.extractable)";
    assert_eq!(phone.run(extractable).await, false);

    search(&mut desk, &reference, "Still open").await;
    desk.until(WHY).await;
    let explanation = desk.photograph("session-challenged", false).await;
    tap(&mut phone, "fail").await;
    phone.until("You were denied. The holder failed the step-up.").await;
    phone.photograph("bank-denied", false).await;
    search(&mut desk, &reference, "Step-up failed").await;
    inspect(&mut desk, "session").await;

    tap(&mut phone, "sign-in").await;
    phone.until("Scroll up and down").await;
    choose(&mut desk, "StillYou", "Commonest reasons").await;
    inspect(&mut desk, "overview").await;
    choose(&mut desk, WHY, "Latest verdicts").await;
    inspect(&mut desk, "latest").await;
    choose(&mut desk, "StillYou", "Commonest reasons").await;
    choose(&mut desk, "1\nAll", "Trust is high enough").await;
    inspect(&mut desk, "live").await;
    search(&mut desk, "visitor", "Search for").await;
    inspect(&mut desk, "search").await;
    choose(&mut desk, "visitor-", "Web browser").await;
    inspect(&mut desk, "user").await;
    let enrolled = desk.run("[...document.querySelectorAll('progress')].filter(it => it.value > 0).map(it => it.closest('tr').cells[0].innerText)").await;
    for captured in ["swipe", "typing", "hold"] {
        assert!(enrolled.as_array().unwrap().contains(&json!(captured)), "{enrolled} lacks {captured}");
    }

    choose(&mut desk, "Revoke the session", "Revoke the session?").await;
    inspect(&mut desk, "confirm").await;
    choose(&mut desk, "Revoke the session", "The session is revoked").await;
    inspect(&mut desk, "done").await;
    hands.second(&mut phone, Activity::Swiping).await;
    phone.until("An operator revoked the session.").await;
    tap(&mut phone, "forget").await;
    phone.until("is erased").await;
    search(&mut desk, "visitor", "Nothing matches").await;
    inspect(&mut desk, "search-empty").await;
    choose(&mut desk, "Sign out", "API key").await;
    assert_eq!(json!([phone.faults, desk.faults]), json!([[], []]));

    desk.open(&format!("{}/nowhere", dev.after("ADMIN_KEY: ")), "no such page").await;
    inspect(&mut desk, "problem").await;
    side_by_side(&mut desk, &challenge, &explanation).await;
}

#[tokio::test]
async fn the_pages_script_matches_the_test_vectors_and_hears_refusals() {
    let dev = Dev::start(&[]).await;
    let mut phone = Chromium::start(PHONE).await;
    phone.open(dev.after("own hands: "), "Mock Bank").await;
    let vectors: Value = serde_json::from_str(include_str!("../../proto/vectors.json")).unwrap();
    let names: Vec<_> = vectors["cases"].as_array().unwrap().iter().map(|case| &case["name"]).collect();
    assert_eq!(phone.run(&format!("{}; check({vectors})", include_str!("vectors.js"))).await, json!(names));

    let refused = "import('./wire.js').then(it => it.call('Push', {})).catch(refusal => refusal.code)";
    assert_eq!(phone.run(refused).await, tonic::Code::InvalidArgument as i32);
    let without_secret = "Promise.all(['/', '/bank/sign-in'].map(path => fetch(path, { method: 'POST' }).then(it => it.status)))";
    assert_eq!(phone.run(without_secret).await, json!([404, 404]));
}
