//! What the fuzzer does with an input. Each target hands it to some parsers, and uses what they accept.

#[path = "../../crates/announcer/src/wyoming/event.rs"]
mod event;
#[path = "../../crates/announcer/src/wyoming/streamed.rs"]
mod streamed;

use std::collections::BTreeMap;
use std::sync::LazyLock;

use ndarray::ArrayD;
use preenhance::aligner::{KaldiSources, import_kaldi};
use preenhance::audio::{Container, Corpus, CorpusOptions, Reader, encode};
use preenhance::far_end::{MaskModel, Masking};
use preenhance::kaldi::{
    ArkReader, ArkWriter, Commands, DataFolder, GmmModel, MfccOptions, Mode, Script, SymbolTable, Topology,
};
use preenhance::{Alignment, Enhancer, Lexicon, Method, Noise, Settings, Signal, Transcript};
use preenhance_store::{ModelWriter, Precision};
use serde::Deserialize;
use tempfile::TempDir;

pub type Target = fn(&[u8]);

/// Each target, by the name of its folder in `inputs`.
pub const ALL: [(&str, Target); 7] = [
    ("alignments", alignments),
    ("audio", audio),
    ("kaldi", kaldi),
    ("manifests", manifests),
    ("models", models),
    ("text", text),
    ("wyoming", wyoming),
];

/// A twelfth of a second of swelling hiss.
static SOUND: LazyLock<Signal> = LazyLock::new(|| {
    let sample = |at: u32| (at.wrapping_mul(at).wrapping_mul(2_654_435_761) as i32) as f32 * at as f32 / 1e13;
    Signal::mono(16_000, (0..1300).map(sample).collect()).unwrap()
});
static NOISE: LazyLock<Noise> = LazyLock::new(|| Noise::new(&SOUND).unwrap());

/// No transcript and no accepted model may cost a message.
fn enhance(enhancer: &Enhancer, transcript: Transcript, method: Method) {
    let settings = Settings { method, iterations: Some(1), ..Settings::default() };
    let signal = enhancer.enhance(&SOUND, transcript, &NOISE, &settings).unwrap().signal;
    assert!(signal.len() == SOUND.len() && signal.channels()[0].iter().all(|x| x.abs() <= 1.0));
    assert!(signal.channels()[0].iter().any(|&x| x != 0.0));
}

/// A folder of the input's files. Each starts with a line `@@ NAME`, and only plain names are taken.
fn unpack(input: &[u8]) -> (TempDir, Vec<String>) {
    let mut files: Vec<(String, Vec<u8>)> = Vec::new();
    for line in input.split_inclusive(|&byte| byte == b'\n') {
        match (line.strip_prefix(b"@@ "), files.last_mut()) {
            (Some(name), _) => files.push((String::from_utf8_lossy(name).trim().into(), Vec::new())),
            (None, Some((_, bytes))) => bytes.extend(line),
            (None, None) => (),
        }
    }
    files.truncate(8);
    let folder = tempfile::tempdir().unwrap();
    files.retain(|(name, bytes)| {
        !name.contains(['/', '\\']) && std::fs::write(folder.path().join(name), bytes).is_ok()
    });
    (folder, files.into_iter().map(|file| file.0).collect())
}

/// A user's lexicon, a form feed, and a text.
fn text(input: &[u8]) {
    let input = String::from_utf8_lossy(input);
    let (entries, text) = input.split_once('\x0c').unwrap_or(("", &input));
    let lexicon = Lexicon::with_entries(entries).unwrap_or_default();
    for token in lexicon.transcribe(text) {
        assert!(
            text.contains(&token.written) && token.readings.len() <= preenhance_lexicon::Token::MAX_READINGS
        );
        for word in token.readings.iter().flat_map(|reading| &reading.words) {
            assert!(
                !word.pronunciations.is_empty()
                    && word.pronunciations.iter().all(|phones| !phones.is_empty())
            );
        }
    }
    assert!(preenhance_lexicon::sentences(text).iter().all(|sentence| text.contains(sentence)));
    if text.len() < 40 {
        Enhancer::default().with_lexicon(lexicon).align(&SOUND, text).unwrap();
    }
}

fn manifests(input: &[u8]) {
    let (folder, names) = unpack(input);
    let lists = names.iter().map(|name| folder.path().join(name));
    let with_list = CorpusOptions { transcripts: lists.clone().next(), ..CorpusOptions::default() };
    let corpora = lists.chain([folder.path().into()]).map(|path| Corpus::open(&path));
    for corpus in corpora.chain([Corpus::open_with(folder.path(), &with_list)]).flatten() {
        for utterance in corpus.utterances() {
            let mut parts = utterance.output_path.components();
            assert!(parts.all(|part| matches!(part, std::path::Component::Normal(_))), "{utterance:?}");
        }
    }
}

fn alignments(input: &[u8]) {
    let Ok(alignment) = Alignment::parse(&String::from_utf8_lossy(input)) else { return };
    assert_eq!(Alignment::parse(&alignment.to_json()).unwrap().words.len(), alignment.words.len());
    Alignment::parse(&alignment.to_textgrid(1.0)).unwrap();
    assert_eq!(alignment.to_ctm("name").lines().count(), alignment.words.len());
    let method = if input.len().is_multiple_of(4) { Method::Listener } else { Method::Likelihood };
    enhance(&Enhancer::default(), Transcript::Aligned(&alignment), method);
}

fn kaldi(input: &[u8]) {
    for (key, value) in ArkReader::new(input, "input").map_while(Result::ok) {
        let mut bytes = Vec::new();
        let mut writer = ArkWriter::new(&mut bytes, "output", Mode::Binary);
        if writer.write(&key, &value).and_then(|()| writer.finish()).is_ok() {
            assert_eq!(ArkReader::new(&bytes[..], "output").next().unwrap().unwrap().0, key);
        }
    }
    if !input.starts_with(b"@@ ") {
        return;
    }
    let (folder, _) = unpack(input);
    let file = |name: &str| folder.path().join(name);
    drop((
        GmmModel::read(&file("final.mdl")),
        Topology::read(&file("topo")),
        Script::read(&file("feats.scp")),
    ));
    drop((SymbolTable::read(&file("phones.txt")), MfccOptions::read(&file("mfcc.conf"))));
    drop(DataFolder::read(folder.path(), Commands::Refuse));
    let sources =
        KaldiSources { model: file("final.mdl"), phones: file("phones.txt"), config: file("mfcc.conf") };
    if let Ok(model) = import_kaldi(&sources, "SIL") {
        use_model(&model.to_bytes().unwrap());
    }
}

/// A model in few bytes: each tensor is a shape, and values that repeat to fill it.
#[derive(Deserialize)]
struct Sketch {
    kind: String,
    version: u32,
    settings: serde_json::Value,
    tensors: BTreeMap<String, (Vec<u16>, Vec<f32>)>,
}

/// A model's file, or a [`Sketch`] of one, which gets a checksum that is right.
fn models(input: &[u8]) {
    let Ok(sketch) = serde_json::from_slice::<Sketch>(input) else { return use_model(input) };
    let mut writer = ModelWriter::default();
    for (name, (shape, values)) in &sketch.tensors {
        let shape: Vec<usize> = shape.iter().take(3).map(|&size| size.into()).collect();
        let values = values.iter().copied().cycle().take(shape.iter().product::<usize>().min(5000));
        let Ok(tensor) = ArrayD::from_shape_vec(shape, values.collect()) else { return };
        // A `*` stands for each band of a GMM.
        for band in 0..if name.contains('*') { 25 } else { 1 } {
            writer.add(&name.replace('*', &band.to_string()), tensor.view(), Precision::Single);
        }
    }
    use_model(&writer.finish(&sketch.kind, sketch.version, &sketch.settings).unwrap_or_default());
}

fn use_model(bytes: &[u8]) {
    if let Ok(model) = MaskModel::from_bytes(bytes) {
        assert_eq!(model.apply(&SOUND, Masking::default()).unwrap().len(), SOUND.len());
    }
    if let Ok(enhancer) = Enhancer::default().with_model(bytes) {
        let is_aligner = preenhance::aligner::AcousticModel::from_bytes(bytes).is_ok();
        enhance(
            &enhancer,
            Transcript::Text("a"),
            if is_aligner { Method::Likelihood } else { Method::Listener },
        );
    }
}

fn wyoming(mut input: &[u8]) {
    let (mut whole, mut spoken, mut unspoken) = (String::new(), String::new(), String::new());
    tokio::runtime::Builder::new_current_thread().build().unwrap().block_on(async {
        while let Ok(Some(first)) = event::Event::read(&mut input, 4096).await {
            let mut bytes = Vec::new();
            first.write(&mut bytes).await.unwrap();
            if let Ok(Some(again)) = event::Event::read(&mut &bytes[..], 1 << 20).await {
                assert_eq!((&again.kind, &again.payload), (&first.kind, &first.payload));
            }
            let text =
                event::Event::new(&first.kind, first.data).data["text"].as_str().unwrap_or("").to_owned();
            (whole, unspoken) = (whole.clone() + &text, unspoken.clone() + &text);
            spoken += &streamed::take_finished(&mut unspoken);
        }
    });
    assert_eq!(spoken + &unspoken, whole);
}

fn audio(input: &[u8]) {
    let Ok(reader) = Reader::new(input, "input") else { return };
    let encoding = reader.encoding();
    let Ok(signal) = reader.read_all_within(1.0) else { return };
    let bytes = encode(&signal, Container::Wav, encoding).unwrap();
    assert_eq!(Reader::new(&bytes[..], "output").unwrap().read_all().unwrap().len(), signal.len());
}
