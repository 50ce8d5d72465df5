#!/bin/sh
# Synthesises the example: an announcement, and a crowd of twelve voices. Needs Flite and SoX.
set -eu
cd "$(dirname "$0")"
scratch=$(mktemp -d)
trap 'rm -r "$scratch"' EXIT

flite -voice rms -f speech.txt -o speech.wav

talker=0
while read -r line; do
    for voice in slt awb rms; do
        talker=$((talker + 1))
        flite -voice $voice -t "$line $line $line $line" -o "$scratch/line.wav"
        sox -R "$scratch/line.wav" "$scratch/talker$talker.wav" \
            speed "$(awk "BEGIN { print 0.88 + 0.02 * $talker }")" rate 16000 \
            trim "$(awk "BEGIN { print 0.37 * $talker }")" 5 norm -6
    done
done <<'LINES'
I told her we would meet by the ticket office at about half past nine
have you seen how much they charge for a cup of coffee in this place
my brother keeps saying that he will fix the garden gate next summer
we should have taken the earlier one and changed at the junction
LINES
sox -R -m "$scratch"/talker*.wav crowd.wav reverb 30 remix 1 norm -6
