#!/bin/bash
# Compares CPU time with SoX and flac, on eSpeak NG's speech. Needs those three and hyperfine.
set -euo pipefail
cargo build --quiet --release -p preenhance-audio --example convert
ours=$(realpath "${CARGO_TARGET_DIR:-target}")/release/examples/convert
scratch=$(mktemp -d)
trap 'rm -r "$scratch"' EXIT
cd "$scratch"

espeak-ng -w short.wav "The train to Leeds leaves from platform twelve at noon."
sox -V1 short.wav long.wav repeat 99
sox -V1 long.wav long.flac
sox -V1 long.wav long.ogg

compare() {
    hyperfine -N --runs 3 --style none --prepare "rm -f out.wav out.flac" --export-csv times.csv "$ours $2" "$3" 2>/dev/null
    awk -F, -v job="$1" 'NR > 1 { cpu[NR] = 1000 * ($5 + $6) }
        END { printf "%-26s ours %6.1f ms   peer %6.1f ms   %.1fx\n", job, cpu[2], cpu[3], cpu[3] / cpu[2] }' times.csv
}
compare "3 s, 22.05 to 16 kHz" "short.wav out.wav 16000" "sox -D short.wav -r 16000 out.wav"
compare "5 min, 22.05 to 16 kHz" "long.wav out.wav 16000" "sox -D long.wav -r 16000 out.wav"
compare "5 min, 22.05 to 48 kHz" "long.wav out.wav 48000" "sox -D long.wav -r 48000 out.wav"
compare "3 s, 22.05 to 16.001 kHz" "short.wav out.wav 16001" "sox -D short.wav -r 16001 out.wav"
compare "5 min, WAV to WAV" "long.wav out.wav 22050" "sox -D long.wav out.wav"
compare "5 min, WAV to FLAC" "long.wav out.flac 22050" "flac -s long.wav -o out.flac"
compare "5 min, FLAC to WAV" "long.flac out.wav 22050" "flac -sd long.flac -o out.wav"
compare "5 min, Vorbis to WAV" "long.ogg out.wav 22050" "sox -D long.ogg out.wav"
