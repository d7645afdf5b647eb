//! One tab of a real Chromium, driven over the DevTools protocol's pipe.

use std::{env, fs, path::PathBuf, process::Stdio, time::Duration};

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};
use tempfile::TempDir;
use tokio::{
    io::{AsyncBufReadExt, AsyncWriteExt, BufReader},
    process::{Child, ChildStdout, Command},
    time::{sleep, timeout},
};

/// The pipe is on descriptors 3 and 4. No name resolves, so nothing leaves the machine.
const START: &str = "exec chromium --headless --no-sandbox --disable-gpu --hide-scrollbars --remote-debugging-pipe \
    --no-proxy-server --disable-background-networking --disable-component-update --ignore-certificate-errors \
    --host-resolver-rules='MAP * ~NOTFOUND, EXCLUDE 127.0.0.1' --user-data-dir=\"$0\" 3<&0 4>&1 >/dev/null 2>&1";

const PATIENCE: Duration = Duration::from_mins(1);

/// Width and height in CSS pixels, and device pixels to each. The phone's are the simulated phone's.
pub type Screen = (u32, u32, f64);
pub const PHONE: Screen = (412, 732, 2.625);
pub const NARROW: Screen = (320, 640, 1.5);
pub const DESK: Screen = (1180, 785, 1.0);

pub struct Chromium {
    process: Child,
    answers: BufReader<ChildStdout>,
    tab: Option<Value>,
    calls: u64,
    /// Exceptions, logged errors, and requests to anywhere but loopback.
    pub faults: Vec<Value>,
    _profile: TempDir,
}

impl Chromium {
    pub async fn start(screen: Screen) -> Self {
        let profile = tempfile::tempdir().unwrap();
        let mut command = Command::new("sh");
        command.args(["-c", START]).arg(profile.path()).stdin(Stdio::piped()).stdout(Stdio::piped());
        let mut process = command.kill_on_drop(true).spawn().unwrap();
        let answers = BufReader::new(process.stdout.take().unwrap());
        let mut browser =
            Self { process, answers, tab: None, calls: 0, faults: Vec::new(), _profile: profile };
        let target = browser.call("Target.createTarget", json!({ "url": "about:blank" })).await;
        let tab = browser
            .call("Target.attachToTarget", json!({ "targetId": target["targetId"], "flatten": true }))
            .await;
        browser.tab = Some(tab["sessionId"].clone());
        for domain in ["Runtime", "Log", "Network"] {
            browser.call(&format!("{domain}.enable"), json!({})).await;
        }
        browser.resize(screen).await;
        browser
    }

    pub async fn resize(&mut self, screen @ (width, height, scale): Screen) {
        let mobile = screen != DESK;
        let metrics = json!({
            "width": width, "height": height, "screenWidth": width, "screenHeight": height,
            "deviceScaleFactor": scale, "mobile": mobile,
        });
        self.call("Emulation.setDeviceMetricsOverride", metrics).await;
        self.call("Emulation.setTouchEmulationEnabled", json!({ "enabled": mobile })).await;
    }

    pub async fn call(&mut self, method: &str, params: Value) -> Value {
        self.attempt(method, params).await.unwrap_or_else(|error| panic!("{method}: {error}"))
    }

    async fn attempt(&mut self, method: &str, params: Value) -> Result<Value, Value> {
        self.calls += 1;
        let mut message = json!({ "id": self.calls, "method": method, "params": params });
        self.tab.iter().for_each(|tab| message["sessionId"] = tab.clone());
        self.process.stdin.as_mut().unwrap().write_all(format!("{message}\0").as_bytes()).await.unwrap();
        loop {
            let mut bytes = Vec::new();
            timeout(PATIENCE, self.answers.read_until(0, &mut bytes)).await.expect(method).unwrap();
            assert_eq!(bytes.pop(), Some(0), "Chromium has stopped");
            let mut answer: Value = serde_json::from_slice(&bytes).unwrap();
            if answer["id"] == self.calls {
                return if answer["error"].is_null() { Ok(answer["result"].take()) } else { Err(answer) };
            }
            self.faults.extend(Some(answer).filter(is_fault));
        }
    }

    /// The value of a script, which may be a promise.
    pub async fn run(&mut self, script: &str) -> Value {
        let mut ran = self.call("Runtime.evaluate", evaluation(script)).await;
        assert!(ran["exceptionDetails"].is_null(), "{script}: {ran}");
        ran["result"]["value"].take()
    }

    /// Whether the loaded page shows this text. One that is being replaced does not.
    pub async fn shows(&mut self, text: &str) -> bool {
        let script =
            format!("document.readyState == 'complete' && document.body.innerText.includes({})", json!(text));
        self.attempt("Runtime.evaluate", evaluation(&script))
            .await
            .is_ok_and(|ran| ran["result"]["value"] == true)
    }

    pub async fn until(&mut self, text: &str) {
        for _ in 0..PATIENCE.as_millis() / 100 {
            if self.shows(text).await {
                return;
            }
            sleep(Duration::from_millis(100)).await;
        }
        panic!("{text:?} is not in {}; {:#?}", self.run("document.body.innerText").await, self.faults);
    }

    /// Goes to a page, and waits for it to show `text`.
    pub async fn open(&mut self, url: &str, text: &str) {
        self.call("Page.navigate", json!({ "url": url })).await;
        self.until(text).await;
    }

    pub async fn type_text(&mut self, text: &str) {
        self.call("Input.insertText", json!({ "text": text })).await;
    }

    pub async fn press(&mut self, key: &str) {
        let (code, text) = if key == "Enter" { (13, "\r") } else { (9, "") };
        for kind in ["keyDown", "keyUp"] {
            let event = json!({ "type": kind, "key": key, "windowsVirtualKeyCode": code, "text": text });
            self.call("Input.dispatchKeyEvent", event).await;
        }
    }

    /// Presses Tab until the focus is on something whose text or label begins with `label`.
    pub async fn tab_to(&mut self, label: &str) {
        for _ in 0..80 {
            self.press("Tab").await;
            let focus = self
                .run(
                    "(it => it == document.body ? '' : it.ariaLabel ?? it.innerText)(document.activeElement)",
                )
                .await;
            if focus.as_str().is_some_and(|text| text.starts_with(label)) {
                return;
            }
        }
        panic!("the keyboard does not reach {label:?}");
    }

    /// Saves a picture of the screen, or of the `whole` page, in the folder that `SCREENSHOTS` names.
    pub async fn photograph(&mut self, name: &str, whole: bool) -> String {
        let mut request = json!({ "captureBeyondViewport": whole });
        if whole {
            let size = "({ x: 0, y: 0, scale: 1, width: innerWidth, height: document.documentElement.scrollHeight })";
            request["clip"] = self.run(size).await;
        }
        let png = self.call("Page.captureScreenshot", request).await["data"].as_str().unwrap().to_owned();
        let folder = PathBuf::from(env::var_os("SCREENSHOTS").expect("run this through .ci/browser"));
        fs::write(folder.join(format!("{name}.png")), BASE64_STANDARD.decode(&png).unwrap()).unwrap();
        png
    }
}

fn evaluation(script: &str) -> Value {
    json!({ "expression": script, "awaitPromise": true, "returnByValue": true })
}

fn is_fault(event: &Value) -> bool {
    let details = &event["params"];
    let local = |url: &str| {
        ["http://127.0.0.1:", "https://127.0.0.1:", "data:"].iter().any(|start| url.starts_with(start))
    };
    match event["method"].as_str() {
        Some("Runtime.exceptionThrown") => true,
        Some("Runtime.consoleAPICalled") => details["type"] == "error",
        Some("Log.entryAdded") => details["entry"]["level"] == "error",
        Some("Network.requestWillBeSent") => !details["request"]["url"].as_str().is_some_and(local),
        _ => false,
    }
}
