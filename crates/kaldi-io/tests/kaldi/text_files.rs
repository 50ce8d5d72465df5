use std::fs;
use std::path::Path;

use ndarray::array;
use preenhance_kaldi_io::{Commands, DataFolder, Fault, GmmModel, KaldiError, MfccOptions, SymbolTable};

const MODEL: &str = "<TransitionModel> <Topology> <TopologyEntry> <ForPhones> 1 2 </ForPhones>
<State> 0 <PdfClass> 0 <Transition> 0 0.75 <Transition> 1 0.25 </State> <State> 1 </State>
</TopologyEntry> </Topology> <Triples> 2 1 0 0 2 0 0 </Triples>
<LogProbs>\n [ 0 -0.1 -2.3 -0.5 -0.9 ]\n</LogProbs> </TransitionModel>
<DIMENSION> 2 <NUMPDFS> 1 <DiagGMM> <WEIGHTS> [ 1 ]
<MEANS_INVVARS> [\n 2 -1 ]\n<INV_VARS> [\n 4 0.5 ]\n</DiagGMM>\n";

fn parse<T>(text: &str, read: impl Fn(&Path) -> Result<T, KaldiError>) -> Result<T, KaldiError> {
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, text).unwrap();
    read(file.path())
}

#[test]
fn a_model_gives_plain_means_variances_and_transitions() {
    let model = parse(MODEL, GmmModel::read_monophone).unwrap();
    assert_eq!(model.densities[0].means, array![[0.5, -2.0]]);
    assert_eq!(model.densities[0].variances, array![[0.25, 2.0]]);
    let phones = [0, 1, 2, 3, 4, 5].map(|id| model.transitions.state_of(id).map(|state| state.phone));
    assert_eq!(phones, [None, Some(1), Some(1), Some(2), Some(2), None]);
    assert_eq!(model.transitions.states[1].transitions[1].log_probability, -0.9);
}

#[test]
fn other_models_are_refused_with_the_reason() {
    let fault = |from, to| parse(&MODEL.replace(from, to), GmmModel::read_monophone).unwrap_err().fault;
    assert!(matches!(
        fault("2 0 0 </", "1 0 0 </"),
        Fault::TriphoneModel { phone: 1, state: 0, densities: 2 }
    ));
    assert!(matches!(fault("<DIMENSION>", "<Nnet3>"), Fault::NeuralModel(_)));
    for (from, to) in [
        ("2 0 0 </", "2 0 7 </"),
        ("2 0 0 </", "3 0 0 </"),
        ("4 0.5", "4 0"),
        (" -0.9", ""),
        ("1 0.25", "5 0.25"),
    ] {
        assert!(matches!(fault(from, to), Fault::Inconsistent(_)), "{to}");
    }
    assert!(matches!(fault("<NUMPDFS> 1", "<NUMPDFS> 2000000000"), Fault::CutShort));
}

#[test]
fn symbols_and_options_are_read_as_kaldi_reads_them() {
    let symbols = parse("\u{feff}<eps> 0\r\n\r\nSIL\t1\r\n", SymbolTable::read).unwrap();
    assert_eq!((symbols.symbol(1), symbols.number("<eps>")), (Some("SIL"), Some(0)));
    assert!(parse("a 1\r\nb 1\r\n", SymbolTable::read).unwrap_err().to_string().contains("line 2"));
    let options = parse(" --use_energy=F # why\n--num-ceps=40\n--htk-compat\n", MfccOptions::read).unwrap();
    assert_eq!(
        options,
        MfccOptions { use_energy: false, num_ceps: 40, htk_compat: true, ..MfccOptions::default() }
    );
    for bad in ["\n--num-cep=40", "\n--num-ceps=many", "\nnum-ceps=4"] {
        assert!(parse(bad, MfccOptions::read).unwrap_err().to_string().contains("line 2"));
    }
}

#[test]
fn a_data_folder_round_trips_and_is_checked() {
    let folder = tempfile::tempdir().unwrap();
    let put = |name, text| fs::write(folder.path().join(name), text).unwrap();
    put("wav.scp", "r /sounds/a b.wav\ns flac -cd s.flac |\n");
    put("segments", "u1 r 0 1.5\nu2 s 2 -1 1\n");
    put("utt2spk", "u2 ann\nu1 ann\n");
    put("text", "u1 GOOD DAY\nu2\n");
    let data = DataFolder::read(folder.path(), Commands::Allow).unwrap();
    assert_eq!(data.utterances[0].text.as_deref(), Some("GOOD DAY"));
    let copy = folder.path().join("copy");
    data.write(&copy).unwrap();
    assert_eq!(DataFolder::read(&copy, Commands::Allow).unwrap(), data);
    assert_eq!(fs::read_to_string(copy.join("spk2utt")).unwrap(), "ann u1 u2\n");
    assert!(matches!(DataFolder::read(&copy, Commands::Refuse).unwrap_err().fault, Fault::CommandRefused(_)));
    for bad in ["u r 0 1\nu r 1 2", "\nu absent 0 1", "\nu r 2 1", "\nu r nan 1", "\nu r 0"] {
        put("segments", bad);
        assert!(
            DataFolder::read(folder.path(), Commands::Allow)
                .unwrap_err()
                .to_string()
                .contains("segments, line 2")
        );
    }
}
