//! The page in headless Chromium, through WebDriver.

use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};

use crate::support::{Server, crowd, eventually, request, wav};

struct Browser {
    driver: Child,
    url: String,
}

impl Browser {
    fn start() -> Self {
        let mut driver = Command::new("chromedriver").arg("--port=0").stdout(Stdio::piped()).spawn().unwrap();
        let mut lines = BufReader::new(driver.stdout.as_mut().unwrap()).lines().map(Result::unwrap);
        let port = lines
            .find_map(|line| Some(line.split_once("successfully on port ")?.1.replace('.', "")))
            .unwrap();
        let mut browser = Self { driver, url: format!("http://127.0.0.1:{port}/session") };
        let flags = "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking \
                     --disable-component-update --disable-sync --window-size=1000,900";
        let mut flags: Vec<_> = flags.split(' ').collect();
        flags.push("--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1");
        flags.extend(rustix::process::geteuid().is_root().then_some("--no-sandbox"));
        let session = browser
            .post("", json!({"capabilities": {"alwaysMatch": {"goog:chromeOptions": {"args": flags}}}}));
        browser.url += &format!("/{}", session["sessionId"].as_str().unwrap());
        browser
    }

    #[track_caller]
    fn post(&self, path: &str, body: Value) -> Value {
        request("POST", &format!("{}{path}", self.url), &[], body.to_string().as_bytes()).is(200).json()["value"].take()
    }

    /// `$` finds an element.
    fn value(&self, expression: &str) -> Value {
        let script = format!("const $ = (selector) => document.querySelector(selector); return {expression}");
        self.post("/execute/sync", json!({"script": script, "args": []}))
    }

    #[track_caller]
    fn shows(&self, text: &str) {
        eventually(|| self.value("document.body.innerText").as_str().unwrap().contains(text));
    }

    /// Does `action` (click, clear, or value to type `text`) as a user would.
    fn act(&self, selector: &str, action: &str, text: &str) {
        let found = self.post("/element", json!({"using": "css selector", "value": selector}));
        let id = found.as_object().unwrap().values().next().unwrap().as_str().unwrap();
        self.post(&format!("/element/{id}/{action}"), json!({"text": text}));
    }
}

impl Drop for Browser {
    fn drop(&mut self) {
        request("DELETE", &self.url, &[], b"");
        let _ = self.driver.kill();
        let _ = self.driver.wait();
    }
}

#[test]
#[ignore = "needs chromium and chromedriver"]
fn the_page_shows_the_zones_and_plays_a_message() {
    let server = Server::new(
        "token = 'sesame'
        zone = [{ name = 'Hall', effort = 'fast' },
                { name = 'Platform 2', effort = 'fast', loudspeaker_db = -9, stale_seconds = 600, play = 'cp {in} DIR/played.wav' }]",
    );
    let browser = Browser::start();
    browser.post("/url", json!({"url": format!("http://{}/", server.http)}));
    browser.shows("Enter the service's token");
    browser.act("#token", "value", "sesame\u{e007}");
    browser.shows("the default stands in");

    let mut heights = Vec::new();
    for level in [-60.0, -35.0] {
        let headers = [("authorization", "Bearer sesame")];
        let status = server
            .send("POST", "/v1/zones/Platform%202/noise", &headers, &wav(&crowd(3.0, level)))
            .is(200)
            .json();
        let heard = status["noise"]["level_dba"].as_f64().unwrap();
        eventually(|| {
            browser
                .value("parseFloat($('article + article .level').textContent)")
                .as_f64()
                .is_some_and(|shown| (shown - heard).abs() < 0.06)
        });
        heights.push(
            browser
                .value("parseFloat($('article + article .spectrum').children[8].style.height)")
                .as_f64()
                .unwrap(),
        );
    }
    assert!(heights[1] > heights[0] + 20.0, "{heights:?}");

    browser.act("option + option", "click", "");
    browser.act("#text", "clear", "");
    browser.act("#text", "value", "Mind the <b>gap</b>");
    browser.act("#compare", "click", "");
    browser.shows("Ready:");
    eventually(|| {
        browser.value("$('#plain').duration > 3 && $('#enhanced').duration == $('#plain').duration") == true
    });
    assert_eq!(browser.value("$('#plain').src == $('#enhanced').src"), false);
    assert_eq!(server.lines("spoken"), ["Mind the <b>gap</b>"]);
    browser.act("#announce", "click", "");
    browser.shows("Played:");
    assert!(server.path("played.wav").exists());

    if let Some(path) = std::env::var_os("PREENHANCE_SCREENSHOT") {
        let picture = request("GET", &format!("{}/screenshot", browser.url), &[], b"").json();
        std::fs::write(path, BASE64_STANDARD.decode(picture["value"].as_str().unwrap()).unwrap()).unwrap();
    }
}
