use std::fs;
use std::path::Path;

use preenhance_announcer::{Config, parse_address};

fn check(text: &str) -> Result<(), String> {
    text.parse::<Config>().and_then(|config| config.check()).map_err(|error| error.to_string())
}

#[test]
fn each_mistake_is_named() {
    let zone = |keys: &str| format!("[[zone]]\nname = 'hall'\n{keys}");
    for (text, cause) in [
        ("lissen = '1'".into(), "unknown field `lissen`"),
        ("[limits]\nqueues = 3".into(), "unknown field `queues`"),
        ("version = 2\nnew = 1".into(), "not 2"),
        ("listen = 'hall'".into(), "an IP address and a port"),
        ("listen = '0.0.0.0:8750'".into(), "PREENHANCE_TOKEN"),
        ("token = ''".into(), "not empty"),
        ("wyoming = '[::]:10200'".into(), "allowed peers"),
        ("wyoming_allow = ['kitchen']".into(), "\"kitchen\""),
        ("zone = []".into(), "at least one"),
        ("limits.idle_seconds = nan".into(), "limits.idle_seconds"),
        ("speech.engine = 'espek'".into(), "unknown engine"),
        ("speech = { engine = 'piper', wyoming = 'a:1' }".into(), "only one"),
        ("speech.openai = 'localhost'".into(), "speech.openai"),
        ("[[zone]]\nplay = 'aplay'".into(), "name"),
        (zone(&zone("")), "two zones"),
        (zone("max_db = -3"), "unknown field `max_db`"),
        (zone("max_dba = 85"), "max_dba: 85"),
        (zone("nominal_dba = 65"), "nominal_dba: 65"),
        (zone("min_dba = -20\nmax_dba = -30"), "min_dba: -20"),
        (zone("band = [3400, 300]"), "band"),
        (zone("room = 'absent.wav'"), "absent.wav"),
        (zone("noise_file = 'absent.wav'"), "absent.wav"),
        (zone("capture = 'arecord | sox'"), "no shell"),
    ] {
        let error = check(&text).unwrap_err();
        assert!(error.contains(cause), "{text}: {error}");
    }
}

#[test]
fn what_people_write_is_accepted() {
    for text in [
        "",
        "[[zone]]\r\nname = 'Café 2'\r\nroom = '1.8s'\r\nmax_dba = -45",
        "[[zone]]\nname = 'a'\nroom = 2",
    ] {
        check(text).unwrap();
    }
    for text in ["8750", "localhost:8750", "tcp://127.0.0.1:8750", "http://localhost:8750/"] {
        assert_eq!(parse_address(text).unwrap().to_string(), "127.0.0.1:8750");
    }
}

#[test]
fn the_guides_configurations_are_valid() {
    let guide =
        fs::read_to_string(Path::new(env!("CARGO_MANIFEST_DIR")).join("../../docs/service.md")).unwrap();
    let examples: Vec<_> =
        guide.split("```toml").skip(1).map(|rest| rest.split("```").next().unwrap()).collect();
    assert!(examples.len() >= 3);
    examples.into_iter().for_each(|example| check(example).unwrap());
}
