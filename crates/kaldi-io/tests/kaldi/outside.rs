//! Checks against kaldiio, and against Kaldi's programs, on the path or in the folder `KALDI_BIN`.

use std::path::{Path, PathBuf};
use std::process::Command;

use ndarray::{Array1, Array2};
use preenhance_kaldi_io::{Fault, GmmModel, MfccOptions, Mode, Topology, Value};

use crate::{every_kind, read_ark, write_ark};

fn shared(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../../../shared/data/formats").join(name)
}

fn run(command: &mut Command) -> String {
    let output = command.output().unwrap();
    assert!(output.status.success(), "{command:?}: {}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

fn kaldi(folder: &Path, script: &str) {
    let script = format!("PATH=\"${{KALDI_BIN:+$KALDI_BIN:}}$PATH\"; {script}");
    run(Command::new("sh").args(["-ec", &script]).current_dir(folder));
}

fn assert_close(ours: &Array2<f32>, theirs: &Array2<f32>, tolerance: f32) {
    assert_eq!(ours.dim(), theirs.dim());
    let worst = (ours - theirs).iter().fold(0.0_f32, |worst, difference| worst.max(difference.abs()));
    assert!(worst <= tolerance, "{worst}");
}

fn agrees_with_kaldiio(path: &Path, tolerance: f32) {
    let script = "import kaldiio, numpy, sys
for key, value in kaldiio.load_ark(sys.argv[1]):
    print(key, len(numpy.atleast_2d(value)), *value.ravel().tolist())";
    let (printed, ours) = (run(Command::new("python3").args(["-c", script]).arg(path)), read_ark(path));
    assert_eq!(printed.lines().count(), ours.len());
    for (line, (key, value)) in printed.lines().zip(ours) {
        let mut words = line.split(' ');
        assert_eq!(words.next(), Some(key.as_str()));
        let rows: usize = words.next().unwrap().parse().unwrap();
        let numbers: Vec<f32> = words.map(|word| word.parse().unwrap()).collect();
        let theirs = Array2::from_shape_vec((rows, numbers.len() / rows), numbers).unwrap();
        assert_close(&value.into_matrix(), &theirs, tolerance);
    }
}

#[test]
#[ignore = "needs kaldiio"]
fn kaldiio_reads_our_archives() {
    let file = tempfile::NamedTempFile::new().unwrap();
    for mode in [Mode::Binary, Mode::Text] {
        write_ark(file.path(), &every_kind(), mode);
        agrees_with_kaldiio(file.path(), 0.0);
    }
}

#[test]
#[ignore = "needs kaldiio and the shared data"]
fn shared_data_archives_read_as_kaldiio_reads_them() {
    for name in ["ali", "ali_ascii", "conf", "feats", "feats_ascii"] {
        agrees_with_kaldiio(&shared(&format!("kaldi-ark/{name}.ark")), 0.0);
    }
    agrees_with_kaldiio(&shared("kaldi-ark/feats_compressed.ark"), 5e-5);
    // kaldiio takes a text vector that starts with "1" for integers and fails, so its binary twin stands in.
    let [text, binary] =
        ["conf_ascii", "conf"].map(|name| read_ark(&shared(&format!("kaldi-ark/{name}.ark"))));
    assert_eq!(text.len(), binary.len());
    for ((_, text), (_, binary)) in text.into_iter().zip(binary) {
        assert_close(&text.into_matrix(), &binary.into_matrix(), 1e-6);
    }
}

#[test]
#[ignore = "needs Kaldi's programs"]
fn kaldi_programs_read_ours_and_we_read_their_compressed_matrices() {
    let folder = tempfile::tempdir().unwrap();
    let at = |name: &str| folder.path().join(name);
    let matrices = |name| read_ark(&at(name)).into_iter().map(|(_, value)| value.into_matrix());
    let values = every_kind();
    for mode in [Mode::Binary, Mode::Text] {
        for (program, values) in
            [("copy-feats", &values[..2]), ("copy-vector", &values[2..4]), ("copy-int-vector", &values[4..])]
        {
            write_ark(&at("ours"), values, mode).write(&at("scp")).unwrap();
            kaldi(folder.path(), &format!("{program} ark:ours ark:first; {program} scp:scp ark:second"));
            assert!(matrices("ours").eq(matrices("first")) && matrices("ours").eq(matrices("second")));
        }
    }
    write_ark(&at("ours"), &[Value::FloatMatrix(Array2::zeros((0, 3))), values[0].clone()], Mode::Binary);
    for method in [2, 3, 5] {
        let compress = format!("copy-feats --compress --compression-method={method} ark:ours ark:small");
        kaldi(folder.path(), &compress);
        assert_eq!(matrices("small").count(), 2);
        write_ark(&at("one"), &values[..1], Mode::Binary);
        kaldi(folder.path(), &format!("{}; copy-feats ark:small ark:large", compress.replace("ours", "one")));
        assert_close(&matrices("small").next().unwrap(), &matrices("large").next().unwrap(), 2e-5);
    }
}

#[test]
#[ignore = "needs Kaldi's programs and the shared data"]
fn kaldi_programs_agree_on_the_shared_data_model() {
    let folder = tempfile::tempdir().unwrap();
    let (at, recipe) = (|name: &str| folder.path().join(name), shared("kaldi-yesno-mono"));
    let script = "gmm-copy --binary=false $R/exp/mono/final.mdl text.mdl
        gunzip < $R/exp/mono/ali.1.gz > ali; ali-to-phones --per-frame text.mdl ark:ali ark:phones
        apply-cmvn-sliding ark:$R/data/train_yesno/data/raw_mfcc_train_yesno.1.ark ark:- | add-deltas ark:- ark:feats
        gmm-compute-likes $R/exp/mono/final.mdl ark:feats ark:likes
        acc-tree-stats text.mdl ark:feats ark:ali stats; seq 6 > sets; sed 's/^/shared split /' sets > roots
        cluster-phones stats sets questions; compile-questions $R/data/lang/topo questions compiled
        build-tree --max-leaves=40 stats roots compiled $R/data/lang/topo tree
        gmm-init-model tree stats $R/data/lang/topo triphone.mdl
        printf 'input-node name=input dim=20\\noutput-node name=output input=input\\n' | nnet3-init - raw
        nnet3-am-init text.mdl raw neural.mdl";
    kaldi(folder.path(), &format!("R='{}'; {script}", recipe.display()));

    let model = GmmModel::read_monophone(&recipe.join("exp/mono/final.mdl")).unwrap();
    let text = GmmModel::read_monophone(&at("text.mdl")).unwrap();
    assert_eq!(model.transitions.topology, Topology::read(&recipe.join("data/lang/topo")).unwrap());
    model
        .densities
        .iter()
        .zip(&text.densities)
        .for_each(|(one, other)| assert_close(&one.means, &other.means, 1e-3));
    assert!(matches!(
        GmmModel::read_monophone(&at("triphone.mdl")).unwrap_err().fault,
        Fault::TriphoneModel { .. }
    ));
    assert!(matches!(GmmModel::read(&at("neural.mdl")).unwrap_err().fault, Fault::NeuralModel(_)));
    assert_eq!(MfccOptions::read(&recipe.join("conf/mfcc.conf")).unwrap().sample_frequency, 8000.0);

    for ((_, ids), (_, phones)) in read_ark(&at("ali")).into_iter().zip(read_ark(&at("phones"))) {
        let phone = |id: f32| model.transitions.state_of(id as usize).unwrap().phone as f32;
        assert_eq!(ids.into_matrix().mapv(phone), phones.into_matrix());
    }
    let [features, theirs] = ["feats", "likes"].map(|name| read_ark(&at(name)).remove(0).1.into_matrix());
    let ours = Array2::from_shape_fn(theirs.dim(), |(frame, pdf)| {
        let mixture = &model.densities[pdf];
        let variances = mixture.variances.mapv(f64::from);
        let squares = (&mixture.means - &features.row(frame)).mapv(f64::from).pow2() / &variances;
        let terms = squares + (variances * std::f64::consts::TAU).ln();
        let likelihoods: Array1<f64> = terms.rows().into_iter().map(|row| (-0.5 * row.sum()).exp()).collect();
        likelihoods.dot(&mixture.weights.mapv(f64::from)).ln() as f32
    });
    assert_close(&ours, &theirs, 1e-3);
}
