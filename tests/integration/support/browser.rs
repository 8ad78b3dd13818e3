//! Debian's Chromium, driven over WebDriver.

use std::process::{Child, Command, Stdio};

use base64::Engine;
use serde_json::{Value, json};

use super::{free_port, http, wait_until};

pub const TAB: &str = "\u{e004}";
pub const ENTER: &str = "\u{e007}";
pub const ESCAPE: &str = "\u{e00c}";
pub const CONTROL: &str = "\u{e009}";

pub struct Browser {
    driver: Child,
    url: String,
    session: String,
    pub downloads: tempfile::TempDir,
}

impl Browser {
    pub fn start() -> Self {
        let port = free_port();
        let driver = Command::new("chromedriver").arg(format!("--port={port}")).stdout(Stdio::null()).spawn().unwrap();
        let (url, downloads) = (format!("http://127.0.0.1:{port}"), tempfile::tempdir().unwrap());
        let mut browser = Self { driver, url, session: String::new(), downloads };
        wait_until("chromedriver listens", || std::net::TcpStream::connect(("127.0.0.1", port)).is_ok());
        let options = json!({
            "args": ["--headless", "--no-sandbox", "--disable-gpu", "--disable-background-networking", "--no-proxy-server",
                     "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1", "--hide-scrollbars"],
            "prefs": {"download.default_directory": browser.downloads.path()},
        });
        let wanted = json!({"goog:chromeOptions": options, "goog:loggingPrefs": {"browser": "ALL"}});
        let session = browser.post("", json!({"capabilities": {"alwaysMatch": wanted}}));
        browser.session = format!("/{}", session["sessionId"].as_str().unwrap());
        browser.resize(1440, 900);
        browser
    }

    #[track_caller]
    fn post(&self, path: &str, body: Value) -> Value {
        let answer = http::request(&self.url, &format!("POST /session{}{path}", self.session), &[], &body.to_string());
        assert_eq!(answer.status, 200, "{path} {body}: {}", answer.body.lines().next().unwrap_or_default());
        answer.body.parse::<Value>().unwrap()["value"].take()
    }

    fn devtools(&self, command: &str, parameters: Value) -> Value {
        self.post("/goog/cdp/execute", json!({"cmd": command, "params": parameters}))
    }

    pub fn open(&self, url: &str) {
        self.post("/url", json!({"url": url}));
    }

    pub fn resize(&self, width: u64, height: u64) {
        self.devtools(
            "Emulation.setDeviceMetricsOverride",
            json!({"width": width, "height": height, "deviceScaleFactor": 1, "mobile": false}),
        );
    }

    pub fn prefer(&self, scheme: &str) {
        self.devtools(
            "Emulation.setEmulatedMedia",
            json!({"features": [{"name": "prefers-color-scheme", "value": scheme}]}),
        );
    }

    #[track_caller]
    pub fn evaluate(&self, expression: &str) -> Value {
        self.post("/execute/sync", json!({"script": format!("return {expression}"), "args": []}))
    }

    /// Of each element that the selector finds.
    pub fn texts(&self, selector: &str) -> Vec<String> {
        let script = format!(
            "[...document.querySelectorAll({})].map(each => (each.matches('textarea') ? each.value : each.innerText).replace(/\\s+/g, ' ').trim())",
            json!(selector)
        );
        serde_json::from_value(self.evaluate(&script)).unwrap()
    }

    #[track_caller]
    pub fn shows(&self, text: &str) -> &Self {
        let shown = self.texts("body, .command").join(" ");
        assert!(shown.contains(text), "{} lacks {text:?}:\n{shown}", self.evaluate("location.href"));
        self
    }

    #[track_caller]
    fn element(&self, using: &str, value: &str) -> String {
        let found = self.post("/element", json!({"using": using, "value": value}));
        format!("/element/{}", found.as_object().unwrap().values().next().unwrap().as_str().unwrap())
    }

    /// For what leads to another page.
    #[track_caller]
    fn navigating(&self, action: impl FnOnce()) -> &Self {
        self.evaluate("window.isOld = true");
        action();
        wait_until("the next page is there", || {
            self.evaluate("!window.isOld && document.readyState == 'complete'") == true
        });
        self
    }

    #[track_caller]
    pub fn click(&self, selector: &str) {
        self.post(&format!("{}/click", self.element("css selector", selector)), json!({}));
    }

    #[track_caller]
    pub fn follow(&self, selector: &str) -> &Self {
        self.navigating(|| self.click(selector))
    }

    #[track_caller]
    pub fn follow_text(&self, text: &str) -> &Self {
        self.navigating(|| _ = self.post(&format!("{}/click", self.element("partial link text", text)), json!({})))
    }

    /// Replaces a field's text; the keys at its end send the form.
    #[track_caller]
    pub fn submit(&self, selector: &str, keys: &str) -> &Self {
        let field = self.element("css selector", selector);
        self.post(&format!("{field}/clear"), json!({}));
        self.navigating(|| _ = self.post(&format!("{field}/value"), json!({"text": keys})))
    }

    /// Several keys are held down together.
    pub fn press(&self, keys: &str) {
        let each = |kind| keys.chars().map(move |key| json!({"type": kind, "value": key}));
        let actions: Vec<Value> = each("keyDown").chain(each("keyUp")).collect();
        self.post("/actions", json!({"actions": [{"type": "key", "id": "keyboard", "actions": actions}]}));
    }

    /// Presses Tab until the focus is on what the selector finds.
    #[track_caller]
    pub fn tab_to(&self, selector: &str) {
        let has_arrived = |_| {
            self.press(TAB);
            self.has_focus(selector)
        };
        assert!((0..40).any(has_arrived), "Tab never reaches {selector}");
    }

    pub fn has_focus(&self, selector: &str) -> bool {
        self.evaluate(&format!("document.activeElement.matches({})", json!(selector))) == true
    }

    pub fn press_enter_to_follow(&self) -> &Self {
        self.navigating(|| self.press(ENTER))
    }

    /// Since the last call: failed requests, script errors and violations of the content security policy.
    pub fn complaints(&self) -> Vec<String> {
        let entries = self.post("/se/log", json!({"type": "browser"}));
        entries.as_array().unwrap().iter().map(|entry| entry["message"].to_string()).collect()
    }

    /// Of the whole page, into target/tmp/screenshots.
    pub fn screenshot(&self, name: &str) {
        let size = self.evaluate(
            "({x: 0, y: 0, scale: 1, width: innerWidth, height: Math.min(document.body.scrollHeight, 2400)})",
        );
        let image = self.devtools("Page.captureScreenshot", json!({"captureBeyondViewport": true, "clip": size}));
        let directory = std::path::Path::new(env!("CARGO_TARGET_TMPDIR")).join("screenshots");
        std::fs::create_dir_all(&directory).unwrap();
        let png = base64::engine::general_purpose::STANDARD.decode(image["data"].as_str().unwrap()).unwrap();
        std::fs::write(directory.join(format!("{name}.png")), png).unwrap();
    }
}

impl Drop for Browser {
    fn drop(&mut self) {
        if !self.session.is_empty() {
            http::request(&self.url, &format!("DELETE /session{}", self.session), &[], "");
        }
        let _ = self.driver.kill();
        let _ = self.driver.wait();
    }
}
