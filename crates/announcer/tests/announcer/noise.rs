use std::io::Write;

use preenhance_audio::{Container, Encoding, Signal, encode};
use preenhance_near_end::Levels;

use crate::support::{Server, connect, crowd, dba, eventually, number, wav};

#[test]
fn the_level_follows_the_noise_within_its_limits() {
    let server = Server::new(
        "zone = [{ name = 'a', loudspeaker_db = -10, effort = 'fast', stale_seconds = 600 },
                 { name = 'plain', loudspeaker_db = -10, strength = 0, stale_seconds = 600 }]",
    );
    let render = |zone: &str, noise_dba: f64| {
        let heard = number(&server.hear(zone, &crowd(3.0, noise_dba))["noise"]["level_dba"]);
        assert!((heard - noise_dba).abs() < 1.5, "{heard} for {noise_dba}");
        let answer = server.render(zone);
        let levels = Levels::of(&answer.audio());
        assert!(levels.peak_db < -0.9 && levels.a_weighted_db <= -16.0, "{levels:?}");
        assert!((f64::from(levels.a_weighted_db) - number(&answer.report["level_dba"])).abs() < 1.0);
        answer.report
    };
    let [night, day, rush, roar] = [-75.0, -42.0, -36.0, -18.0].map(|noise_dba| render("a", noise_dba));
    assert!(
        night["level_dba"] == -40.0 && night["depth"] == 0.0 && night["target_reached"] == true,
        "{night}"
    );
    assert!(roar["level_dba"] == -16.0 && roar["target_reached"] == false, "{roar}");
    assert!(day["target_reached"] == true && day["audibility"] == rush["audibility"], "{day} {rush}");
    assert!(number(&day["depth"]) < number(&rush["depth"]) && roar["depth"] == 1.0, "{day} {rush} {roar}");
    assert!((3.0..8.0).contains(&(number(&rush["gain_db"]) - number(&day["gain_db"]))), "{day} {rush}");
    assert!(number(&render("plain", -36.0)["gain_db"]) > number(&rush["gain_db"]));
    assert_eq!(server.metric("target_out_of_reach_total{zone=\"a\"}"), 1.0);
}

#[test]
fn a_zone_learns_its_loudspeaker_from_its_announcements_and_does_not_run_away() {
    let server = Server::new("zone = [{ name = 'a', effort = 'fast', stale_seconds = 600 }]");
    server.hear("a", &crowd(3.0, -42.0));
    let mut gains = Vec::new();
    for _ in 0..5 {
        let answer = server.render("a");
        assert_eq!(answer.report["snr_assumed"], gains.is_empty());
        gains.push(number(&answer.report["gain_db"]));
        let mut microphone = crowd(6.0, -42.0).into_channels().remove(0);
        let sent = answer.audio().mono_at(16_000);
        microphone[16_000..].iter_mut().zip(sent).for_each(|(heard, sent)| *heard += 0.5 * sent);
        let status = server.hear("a", &Signal::mono(16_000, microphone).unwrap());
        assert!((number(&status["loudspeaker"]["db"]) + 6.0).abs() < 1.5, "{status}");
        assert!((number(&status["noise"]["level_dba"]) + 42.0).abs() < 2.0, "{status}");
    }
    assert!(gains[0] == 0.0 && gains[1..].iter().all(|gain| (gain - gains[1]).abs() < 2.0), "{gains:?}");
}

#[test]
fn stale_or_silent_noise_gives_way_to_the_default() {
    let server = Server::new(
        "zone = [{ name = 'a', loudspeaker_db = 0, stale_seconds = 0.2, strength = 0 }, { name = 'b', stale_seconds = 600 }]",
    );
    server.hear("a", &crowd(3.0, -20.0));
    eventually(|| server.zone("a")["noise"]["state"] == "stale");
    let report = server.render("a").report;
    assert!(report["noise"] == "stale" && report["gain_db"] == 0.0, "{report}");
    let noise = &server.hear("b", &Signal::mono(8000, vec![0.0; 24_000]).unwrap())["noise"];
    assert!(noise["state"] == "silent" && noise["using_default"] == true, "{noise}");
}

#[test]
fn a_stream_counts_as_it_comes_and_has_the_zone_to_itself() {
    let server = Server::new("");
    let mut stream = connect(server.http);
    let head = "PUT /v1/zones/default/noise?raw=8000 HTTP/1.1\r\nHost: localhost\r\nTransfer-Encoding: chunked\r\n\r\n";
    stream.write_all(head.as_bytes()).unwrap();
    for level in [-50.0, -30.0] {
        let noise = crowd(3.0, level).resampled(8000);
        for piece in encode(&noise, Container::Raw, Encoding::Pcm16).unwrap().chunks(1001) {
            stream
                .write_all(&[format!("{:x}\r\n", piece.len()).as_bytes(), piece, b"\r\n"].concat())
                .unwrap();
        }
        let heard = || server.zone("default")["noise"]["level_dba"].as_f64();
        eventually(|| heard().is_some_and(|heard| (heard - dba(&noise)).abs() < 1.5));
    }
    server.post_audio("/v1/zones/default/noise", &crowd(0.5, -40.0)).refuses(409, "another client");
}

#[test]
fn a_capture_command_that_dies_or_hangs_is_started_again() {
    let server = Server::with_files(
        "zone = [{ name = 'dies', capture = 'cat DIR/noise.wav' },
                 { name = 'hangs', capture = \"sh -c 'echo >>DIR/starts; sleep 100'\" }]",
        &[("noise.wav", &wav(&crowd(2.0, -40.0)))],
    );
    eventually(|| {
        server.metric("capture_restarts_total{zone=\"dies\"}") >= 2.0 && server.lines("starts").len() >= 2
    });
    assert_eq!(
        [&server.zone("dies")["noise"]["state"], &server.zone("hangs")["noise"]["state"]],
        ["live", "missing"]
    );
    server.post_audio("/v1/zones/dies/noise", &crowd(1.0, -40.0)).refuses(409, "its own source");
}

#[test]
fn a_noise_file_is_read_again_when_it_changes() {
    let server = Server::with_files(
        "zone = [{ name = 'a', noise_file = 'n.wav' }]",
        &[("n.wav", &wav(&crowd(2.0, -40.0)))],
    );
    let is_near = |level: f64| {
        server.zone("a")["noise"]["level_dba"].as_f64().is_some_and(|own| (own - level).abs() < 1.0)
    };
    assert!(is_near(-40.0));
    std::fs::write(server.path("n.wav"), wav(&crowd(3.0, -25.0))).unwrap();
    eventually(|| is_near(-25.0));
}

#[test]
fn a_message_that_will_get_gain_is_enhanced_for_the_snr_that_it_will_have() {
    let server = Server::new(
        "zone = [{ name = 'a', loudspeaker_db = 0, nominal_dba = -45, effort = 'fast', stale_seconds = 600 }]",
    );
    server.hear("a", &crowd(3.0, -30.0));
    let report = server.render("a").report;
    assert!(number(&report["snr_db"]).abs() < 6.0 && number(&report["depth"]) > 0.85, "{report}");
}
