use preenhance_lexicon::Lexicon;

fn phones(entries: &str, text: &str) -> String {
    let tokens = Lexicon::with_entries(entries).unwrap().transcribe(text);
    format!("{:?}", tokens[0].readings[0].words[0].pronunciations)
}

#[test]
fn every_form_gives_the_same_entries() {
    for entries in [
        ";;; Towns\nREADING  R EH1 D IH0 NG\nREADING(2)  R EH1 D IH0 N # local\n",
        "!SIL SIL\n<unk> SPN\nreading\tr eh d ih ng\nreading 0.5 R_B EH_I D_I IH_I N_E",
        "\u{feff}Our stations,\r\n,\r\nWord,Pronunciation\r\n\"Reading\",\"R EH D IH NG\"\r\nReading, R EH D IH N\r\n",
        "sep=;\rNote;Phones;Word\r\"a; b\";R EH D IH NG;Reading\r;R\u{a0}EH D IH N;Reading",
        "Reading,R,EH,D,IH,NG,,\nReading,R,EH,D,IH,N,,\nReading,R,EH,D,IH,N,,",
    ] {
        assert_eq!(phones(entries, "Reading"), "[[R, EH, D, IH, NG], [R, EH, D, IH, N]]", "{entries:?}");
    }
}

#[test]
fn entries_apply_to_codes_parts_possessives_and_other_scripts() {
    assert_eq!(phones("B12 B IY", "b12"), "[[B, IY]]");
    assert_eq!(phones("St. S T", "St"), "[[S, T]]");
    assert_eq!(phones("seven S EH V N", "7:45"), "[[S, EH, V, N]]");
    assert_eq!(phones("Smith S M AY TH", "Smith’s"), "[[S, M, AY, TH, S]]");
    assert_eq!(phones("Москва M AA S K V AA", "МОСКВА"), "[[M, AA, S, K, V, AA]]");
}

#[test]
fn errors_name_the_line_and_the_value() {
    for (entries, start) in [
        ("Leeds L EE D Z", "line 1: \"EE\" is not an ARPAbet phone"),
        ("Leeds L IY D Z\r\n\r\nYork", "line 3: \"York\" has no phones"),
        ("word,phones\nNew York,N UW Y AO R K", "line 2: \"New York\" is not one word"),
    ] {
        let message = Lexicon::with_entries(entries).unwrap_err().to_string();
        assert!(message.starts_with(start), "{message}");
    }
}
