//! `kaldi features` and `kaldi import`.

use std::process::Command;

use preenhance::Alignment;
use preenhance::aligner::AcousticModel;
use preenhance::audio::{self, Encoding};
use preenhance::kaldi::{ArkReader, Commands, GmmModel, Script, SymbolTable, Value};

use crate::support::{Sandbox, samples, shared, speech};

const YES_NO: &str = "formats/kaldi-yesno-mono";

fn entries(archive: &[u8]) -> Vec<(String, Value)> {
    ArkReader::new(archive, "the archive").map(Result::unwrap).collect()
}

#[test]
fn features_go_to_an_archive_its_index_or_a_pipe() {
    let sandbox = Sandbox::new();
    sandbox.write_audio("in/the train.wav", &speech(), Encoding::Pcm16);
    sandbox.run("kaldi features in ark,scp:f.ark,f.scp").succeeds();
    let written = entries(&sandbox.bytes("f.ark"));
    assert_eq!((written[0].0.as_str(), written[0].1.clone().into_matrix().dim()), ("the%20train", (414, 13)));
    assert_eq!(
        Script::read(&sandbox.path("f.scp")).unwrap().entries[0].read(Commands::Refuse).unwrap(),
        written[0].1
    );
    assert_eq!(entries(&sandbox.run("kaldi features in ark,t:-").succeeds().stdout), written);
}

#[test]
fn features_that_would_differ_from_kaldis_are_refused() {
    let sandbox = Sandbox::new();
    for (option, cause) in
        [("--htk-compat=true", "htk-compat"), ("--colour=red", "colour"), ("--num-ceps=99", "99")]
    {
        sandbox.write("mfcc.conf", option);
        sandbox.run("kaldi features . f.ark --config mfcc.conf").ends(1, "mfcc.conf").ends(1, cause);
    }
    sandbox.run("kaldi features . f.ark --rate 48000").ends(1, "--rate 16000");
    sandbox.run("kaldi features . speech.wav").ends(2, "would replace");
}

/// A text model of one-state phones in one dimension. Each of `states` is a phone and its density.
fn tiny_model(states: &[(usize, usize)]) -> String {
    let triples: String = states.iter().map(|(phone, density)| format!("{phone} 0 {density}\n")).collect();
    let density = "<DiagGMM> <GCONSTS> [ -0.92 ] <WEIGHTS> [ 1 ] <MEANS_INVVARS> [\n 0 ] <INV_VARS> [\n 1 ] </DiagGMM>\n";
    format!(
        "<TransitionModel> <Topology> <TopologyEntry> <ForPhones> 1 2 3 </ForPhones>\n\
         <State> 0 <PdfClass> 0 <Transition> 0 0.5 <Transition> 1 0.5 </State> <State> 1 </State>\n\
         </TopologyEntry> </Topology> <Triples> {count}\n{triples}</Triples>\n\
         <LogProbs> [ 0 {}] </LogProbs> </TransitionModel>\n<DIMENSION> 1 <NUMPDFS> {count} {}",
        "-0.7 -0.7 ".repeat(states.len()),
        density.repeat(states.len()),
        count = states.len(),
    )
}

#[test]
fn a_monophone_model_is_imported_and_others_are_refused_with_the_reason() {
    let sandbox = Sandbox::new();
    let import = || sandbox.run("kaldi import exp/mono -o m.safetensors");
    sandbox.write("exp/mono/final.mdl", tiny_model(&[(1, 0), (2, 1), (3, 2)]));
    import().ends(1, "--phones");
    sandbox.write("data/lang/phones.txt", "<eps> 0\nsil 1\nAA0_B 2\nAA1_I 3\n");
    import().ends(1, "--config");
    sandbox.write("conf/mfcc.conf", "");
    import().ends(1, "it takes 1 features");
    sandbox.write("conf/mfcc.conf", "--num-ceps=1");
    import().ends(0, "imported 2 phones").ends(0, "lacks AE");
    let model = AcousticModel::from_bytes(&sandbox.bytes("m.safetensors")).unwrap();
    assert_eq!(model.phone("AA").unwrap().states[0].mixture, 2);

    sandbox.write("exp/mono/cmvn_opts", "--norm-means=true --norm-vars=true");
    import().ends(1, "norm-vars");
    sandbox.write("exp/mono/final.mdl", tiny_model(&[(1, 0), (2, 1), (2, 2), (3, 3)]));
    import().ends(1, "triphone");
    let monophone = tiny_model(&[(1, 0), (2, 1), (3, 2)]);
    sandbox.write("exp/mono/final.mdl", monophone.replace("<DIMENSION>", "<Nnet3>"));
    import().ends(1, "neural");
}

#[test]
#[ignore = "needs the shared data, and gzip"]
fn an_imported_model_aligns_shared_data_as_kaldi_did() {
    let (sandbox, recipe) = (Sandbox::new(), shared(YES_NO));
    sandbox.run(&format!("kaldi import '{}' -o m.safetensors", recipe.join("exp/mono").display())).succeeds();
    sandbox.write("lexicon.txt", "YES K EH N\nNO L OW\n");
    let kaldi = GmmModel::read(&recipe.join("exp/mono/final.mdl")).unwrap().transitions;
    let symbols = SymbolTable::read(&recipe.join("exp/mono/phones.txt")).unwrap();
    let archive =
        Command::new("gzip").arg("-dc").arg(recipe.join("exp/mono/ali.1.gz")).output().unwrap().stdout;

    let (mut same, mut frames) = (0, 0);
    for (key, value) in entries(&archive) {
        let file = recipe.join("waves_yesno").join(&key).with_extension("wav");
        let (Value::Integers(ids), true) = (value, file.exists()) else { continue };
        let text = key.replace('0', "no").replace('1', "yes").replace('_', " ");
        let line =
            format!("'{}' --text '{text}' --model m.safetensors --lexicon lexicon.txt", file.display());
        sandbox.run(&format!("{line} --method likelihood")).ends(0, "8 words");
        let ours = Alignment::parse(sandbox.run(&format!("align {line}")).succeeds().text()).unwrap();
        for (frame, &id) in ids.iter().enumerate() {
            let time = 0.0125 + 0.01 * frame as f64;
            let phone =
                ours.words.iter().flat_map(|word| &word.phones).find(|at| (at.start..at.end).contains(&time));
            let theirs = symbols.symbol(kaldi.state_of(id as usize).unwrap().phone);
            same += usize::from(theirs == Some(phone.map_or("SIL", |phone| &phone.phone)));
        }
        frames += ids.len();

        // Synthesisers pad their speech with zeros, which the model has never heard.
        let padded = [vec![0.0; 16_000], samples(audio::read(&file).unwrap()), vec![0.0; 16_000]].concat();
        sandbox.write_audio("padded.wav", &audio::Signal::mono(8000, padded).unwrap(), Encoding::Pcm16);
        let line = line.replace(&file.display().to_string(), "padded.wav");
        let later = Alignment::parse(sandbox.run(&format!("align {line}")).succeeds().text()).unwrap();
        assert!((0..8).all(|at| (later.words[at].start - ours.words[at].start - 2.0).abs() < 0.03), "{key}");
    }
    println!("{same} of {frames} frames have Kaldi's phone");
    assert!(frames > 1000 && 100 * same >= 95 * frames);
}

/// What a pipeline of Kaldi's programs writes.
fn kaldi(sandbox: &Sandbox, pipeline: &str) -> Vec<(String, Value)> {
    let output = Command::new("sh").args(["-c", pipeline]).current_dir(sandbox.path(".")).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    entries(&output.stdout)
}

fn greatest_difference(ours: Value, theirs: Value) -> f32 {
    (ours.into_matrix() - theirs.into_matrix()).fold(0.0, |most, difference| most.max(difference.abs()))
}

#[test]
#[ignore = "needs Kaldi's programs"]
fn features_agree_with_kaldi_programs() {
    let sandbox = Sandbox::new();
    sandbox.write("data/wav.scp", "crowd crowd.wav\n");
    for options in [
        "",
        "--use-energy=false\n--num-mel-bins=40\n--num-ceps=40\n--low-freq=40\n--high-freq=-200",
        "--snip-edges=false\n--window-type=hamming\n--subtract-mean=true\n--energy-floor=1e9",
        "--frame-length=20\n--frame-shift=7.5\n--window-type=blackman\n--cepstral-lifter=0",
    ] {
        sandbox.write("mfcc.conf", format!("--dither=0\n{options}\n"));
        sandbox.run("kaldi features data ark,scp:f.ark,f.scp --config mfcc.conf").succeeds();
        let ours = kaldi(&sandbox, "copy-feats scp:f.scp ark:-").remove(0).1;
        let theirs =
            kaldi(&sandbox, "compute-mfcc-feats --config=mfcc.conf scp:data/wav.scp ark:-").remove(0).1;
        let difference = greatest_difference(ours, theirs);
        println!("{options:?}: {difference}");
        assert!(difference < 0.01);
    }
}

#[test]
#[ignore = "needs the shared data, and Kaldi's programs"]
fn likelihoods_of_shared_data_agree_with_kaldi_programs() {
    let (sandbox, recipe) = (Sandbox::new(), shared(YES_NO));
    let at = recipe.display();
    sandbox.run(&format!("kaldi import '{at}/exp/mono/final.mdl' -o m.safetensors")).succeeds();
    let model = AcousticModel::from_bytes(&sandbox.bytes("m.safetensors")).unwrap();
    let features = kaldi(
        &sandbox,
        &format!(
            "for wav in '{at}'/waves_yesno/*.wav; do echo $(basename \"$wav\") \"$wav\"; done > wav.scp &&
             compute-mfcc-feats --config='{at}/conf/mfcc.conf' --dither=0 scp:wav.scp ark:raw.ark &&
             compute-cmvn-stats ark:raw.ark ark:cmvn.ark &&
             apply-cmvn ark:cmvn.ark ark:raw.ark ark:- | add-deltas ark:- ark:- | tee feats.ark"
        ),
    );
    let likelihoods =
        kaldi(&sandbox, &format!("gmm-compute-likes '{at}/exp/mono/final.mdl' ark:feats.ark ark:-"));
    assert_eq!(likelihoods.len(), 4);
    for ((name, features), (_, theirs)) in features.into_iter().zip(likelihoods) {
        let speech = audio::read(&recipe.join("waves_yesno").join(&name)).unwrap();
        let own = model.front_end().features(&model.front_end().mfcc().powers(&speech.channels()[0]));
        let [from_theirs, from_audio] = [features.into_matrix(), own].map(|features| {
            greatest_difference(Value::FloatMatrix(model.log_likelihoods(features.view())), theirs.clone())
        });
        println!("{name}: {from_theirs} on Kaldi's features, {from_audio} from the audio");
        assert!(from_theirs < 0.001 && from_audio < 0.001);
    }
}
