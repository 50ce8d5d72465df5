use preenhance_lexicon::sentences;

#[test]
fn sentences_end_at_the_bars() {
    for marked in [
        "Dr. J. A. Smith paid $3.50.|Thank you!|Ready?",
        "Change at London St. Pancras.|Alight at Main St.|The doors open on the left.",
        "It leaves at 7 p.m. from gate B.|Flights to the U.S. are late.",
        "It leaves at 7 p.m.|Trains run until 9 a.m. Monday.",
        "Take bus No. 5 on Sat. Jan. 3.|The answer is no.|Walk 5 km.|Rest.",
        "“Stop!” he said.|“Why?”|(Nobody knew.)|Well... perhaps.",
        "mind the gap.|stand clear",
        "Go to platform 4.|5 trains wait, e.g. Leeds, etc., and more.",
        "Take bus 4A.|Walk from there.",
    ] {
        assert_eq!(sentences(&marked.replace('|', " ")), marked.split('|').collect::<Vec<_>>());
    }
}

#[test]
fn a_blank_line_ends_a_sentence_and_a_line_break_does_not() {
    assert_eq!(sentences("Notice\r\n\r\nMind the\r\ngap\r\n"), ["Notice", "Mind the\r\ngap"]);
    assert!(sentences(" ... ").is_empty());
}
