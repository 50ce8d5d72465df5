//! The fuzzer's seeds and findings, replayed as they are and with some damage.

#[path = "../fuzz/targets.rs"]
mod targets;

use std::fs;
use std::path::Path;

#[test]
fn no_parser_panics_on_the_fuzzers_inputs_or_their_neighbours() {
    for (name, target) in targets::ALL {
        for file in
            fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fuzz/inputs").join(name)).unwrap()
        {
            let (path, mut random) = (file.unwrap().path(), fastrand::Rng::with_seed(1));
            let whole = fs::read(&path).unwrap();
            for round in 0..30 {
                let mut input = whole.clone();
                let at = random.usize(..input.len());
                match round % 3 {
                    0 if round == 0 => (),
                    0 => input.truncate(at),
                    1 => input[at] = random.u8(..),
                    _ => input.insert(at, b'9'),
                }
                assert!(
                    std::panic::catch_unwind(|| target(&input)).is_ok(),
                    "{}, round {round}",
                    path.display()
                );
            }
        }
    }
}
