//! `preenhance loopback`.

use crate::support::{Sandbox, TEXT, example};

#[test]
fn recordings_become_a_table_a_page_and_json() {
    let sandbox = Sandbox::new();
    sandbox.write("list.tsv", format!("path\tspeaker\ttext\nspeech.wav\trms\t{TEXT}\n"));
    let options =
        "--noise crowd.wav speech-shaped --snr 0 -6 --arms both --room 0.5s --telephone --effort fast";
    let ended = sandbox.run(&format!("loopback --speech list.tsv {options} --out new/report")).succeeds();
    assert!(ended.text().contains("Both ends") && !ended.text().contains("Mask alone"));
    assert_eq!(sandbox.list("new/report"), ["report.html", "report.json"]);
    let report = sandbox.json("new/report/report.json");
    assert_eq!(report["channel"], "a room of 0.5 s, then noise, then a telephone line");
    assert_eq!(report["noises"][1]["name"], "speech-shaped");
    let plain =
        |condition: usize| report["noises"][0]["conditions"][condition]["arms"][0]["stoi"]["value"].as_f64();
    assert!(plain(0).unwrap() < plain(1).unwrap());
}

#[test]
fn a_slip_is_named_before_any_work() {
    let sandbox = Sandbox::new();
    for (arguments, code, message) in [
        ("", 2, "--speech"),
        ("--text Hello --snr 200", 2, "SNR in dB is 200"),
        ("--text Hello --arms ssdrc", 2, "is not plain"),
        ("--text Hello --mask-floor 3", 2, "floor"),
        ("--text Hello --noise crowd.wav babble --earlier crowd.wav", 2, "one recording for each"),
        ("--text Hello --noise crowd.wav --earlier crowd.wav", 1, "same recording"),
        ("--text Hello --noise missing.wav", 1, "missing.wav"),
    ] {
        sandbox.run(&format!("loopback --out report {arguments}")).ends(code, message);
    }
    assert!(!sandbox.path("report").exists());
    sandbox.run("loopback --text Hello --out crowd.wav").ends(1, "crowd.wav");
}

#[test]
#[ignore = "needs espeak-ng"]
fn the_readme_goes_from_text_to_a_report() {
    let sandbox = Sandbox::new();
    sandbox.write("announcements.txt", std::fs::read(example("announcements.txt")).unwrap());
    sandbox.run("loopback --text-file announcements.txt --noise crowd.wav --arms listener --snr -15 -5 5 --out report").succeeds();
    let noise = &sandbox.json("report/report.json")["noises"][0];
    assert!(noise["gains"][1]["gain_db"]["low"].as_f64().unwrap() > 0.0);
    assert!(noise["conditions"][0]["arms"][0]["siib"].is_number());
}

#[cfg(feature = "sherpa")]
#[test]
#[ignore = "needs espeak-ng and Hugging Face"]
fn with_sherpa_moonshine_gets_more_of_an_enhanced_piper_voice() {
    let sandbox = Sandbox::new();
    sandbox.write("announcements.txt", std::fs::read(example("announcements.txt")).unwrap());
    let engines = "--engine sherpa --voice en_US-john-medium --recognizer moonshine-tiny";
    let design = "--sentences 6 --noise speech-shaped --snr -6 --arms listener --effort fast";
    sandbox
        .run(&format!("loopback --text-file announcements.txt {engines} {design} --out report"))
        .succeeds();
    let report = sandbox.json("report/report.json");
    let words =
        |arm: usize| report["noises"][0]["conditions"][0]["arms"][arm]["words"]["value"].as_f64().unwrap();
    assert!(report["words_in_quiet"].as_f64().unwrap() > 80.0);
    assert!(words(1) > words(0) + 10.0, "{} and {}", words(0), words(1));
}
