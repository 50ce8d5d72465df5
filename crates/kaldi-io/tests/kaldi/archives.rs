use std::fs;

use ndarray::{Array2, array, s};
use preenhance_kaldi_io::{ArkReader, ArkWriter, Commands, Mode, Script, Value};

use crate::{every_kind, matrix, read_ark, write_ark};

fn first(bytes: &[u8]) -> Result<Value, String> {
    ArkReader::new(bytes, "a.ark").next().unwrap().map(|(_, value)| value).map_err(|error| error.to_string())
}

#[test]
fn every_kind_round_trips_through_archives_and_scripts() {
    let folder = tempfile::tempdir().unwrap();
    let (ark, scp) = (folder.path().join("a b.ark"), folder.path().join("a.scp"));
    let values =
        [vec![Value::Integers(vec![]), Value::FloatMatrix(Array2::zeros((0, 0)))], every_kind()].concat();
    for mode in [Mode::Binary, Mode::Text] {
        write_ark(&ark, &values, mode).write(&scp).unwrap();
        let (entries, script) = (read_ark(&ark), Script::read(&scp).unwrap());
        assert_eq!((entries.len(), script.entries.len()), (values.len(), values.len()));
        for (((key, value), entry), original) in entries.into_iter().zip(script.entries).zip(&values) {
            assert_eq!((&entry.key, &entry.read(Commands::Refuse).unwrap()), (&key, &value));
            assert!(mode == Mode::Text || value == *original);
            assert_eq!(value.into_matrix(), original.clone().into_matrix());
        }
    }
}

#[test]
fn script_ranges_select_rows_and_columns() {
    let folder = tempfile::tempdir().unwrap();
    write_ark(&folder.path().join("a.ark"), &every_kind(), Mode::Binary);
    let scp = folder.path().join("a.scp");
    fs::write(&scp, "a a.ark:5[2:4]\nb a.ark:5[18:21,1:1]\nc a.ark:5[0:30]\nd cat a.ark |\n").unwrap();
    let values: Vec<_> =
        Script::read(&scp).unwrap().entries.iter().map(|entry| entry.read(Commands::Refuse)).collect();
    assert_eq!(values[0].as_ref().unwrap().clone().into_matrix(), matrix().slice(s![2..5, ..]));
    assert_eq!(values[1].as_ref().unwrap().clone().into_matrix(), matrix().slice(s![18.., 1..2]));
    assert!(values[2].as_ref().unwrap_err().to_string().contains("not within a 20 by 3"));
    assert!(values[3].as_ref().unwrap_err().to_string().contains("--allow-commands"));
}

#[test]
fn compressed_codes_reach_their_quartiles() {
    let header =
        [0_f32.to_le_bytes(), 65_535_f32.to_le_bytes(), 4_i32.to_le_bytes(), 1_i32.to_le_bytes()].concat();
    let bytes = [b"k \0BCM ", &header[..], &[1, 0, 10, 0, 20, 0, 90, 0], &[0, 64, 128, 255]].concat();
    assert_eq!(first(&bytes).unwrap().into_matrix(), array![[1.0], [10.0], [15.0], [90.0]]);
}

#[test]
fn false_sizes_and_bad_text_fail_with_the_key() {
    for (bytes, expected) in [
        (&b"k \0BFM \x04\xff\xff\xff\x7f\x04\xff\xff\xff\x7f1234"[..], "and 4 follow"),
        (b"k \0B\x04\xff\xff\xff\x7f", "and 0 follow"),
        (b"k \0BCM \0\0\0\0\0\0\0\0\xff\xff\xff\x7f\xff\xff\xff\x7f", "and 0 follow"),
        (b"k \0BFV \x04\xff\xff\xff\xff", "\"-1\""),
        (b"k [\n1 2\n3 ]", "row 2 has 1 numbers, not 2"),
        (b"k [ 1 2", "cut short"),
        (b"k", "cut short"),
    ] {
        let message = first(bytes).unwrap_err();
        assert!(message.starts_with("a.ark, key \"k\": ") && message.contains(expected), "{message}");
    }
    assert!(ArkWriter::new(Vec::new(), "", Mode::Text).write("a b", &Value::Integers(vec![])).is_err());
}

#[test]
fn damaged_archives_end_without_a_panic() {
    let folder = tempfile::tempdir().unwrap();
    let mut random = fastrand::Rng::with_seed(1);
    for mode in [Mode::Binary, Mode::Text] {
        write_ark(&folder.path().join("a"), &every_kind(), mode);
        let good = fs::read(folder.path().join("a")).unwrap();
        for _ in 0..2000 {
            let mut bytes = good.clone();
            bytes[random.usize(..good.len())] = random.u8(..);
            bytes.truncate(random.usize(..2 * good.len()));
            assert!(ArkReader::new(&bytes[..], "").filter(Result::is_err).count() <= 1);
        }
    }
}
