use preenhance_lexicon::{Lexicon, Phone, Reading, Token, sentences};

fn words(reading: &Reading) -> String {
    reading.words.iter().map(|word| word.spelling.as_str()).collect::<Vec<_>>().join(" ")
}

fn can_say(tokens: &[Token], spoken: &str) -> bool {
    let Some((token, rest)) = tokens.split_first() else { return spoken.is_empty() };
    token
        .readings
        .iter()
        .any(|reading| spoken.strip_prefix(&(words(reading) + " ")).is_some_and(|left| can_say(rest, left)))
}

#[test]
fn the_first_reading_is_what_a_person_says() {
    for (text, spoken) in [
        ("The 7:45 from platform 12", "the seven forty five from platform twelve"),
        ("\x1b[1;32mGo\x1b[0m to \x1b[1m12\x1b[m\x1b[K", "go to twelve"),
        ("19:00, 7:05pm", "nineteen hundred seven oh five p m"),
        ("$5 million", "five million dollars"),
        (
            "£3.50, $0.99, €1, £2.5bn",
            "three pounds fifty ninety nine cents one euro two point five billion pounds",
        ),
        ("3 May 2024", "the third of may twenty twenty four"),
        ("Jan. 21st, 1905", "january twenty first nineteen oh five"),
        ("25/12/2005", "december twenty fifth two thousand five"),
        (
            "1 km, 2½kg, -5°C, 10%",
            "one kilometer two and a half kilograms minus five degrees celsius ten percent",
        ),
        ("Gate B12, seat 4A", "gate b twelve seat four a"),
        ("Dr. Smith of Main St. and St Pancras", "doctor smith of main street and saint pancras"),
        (
            "No. 5, the 1990s, Mon-Fri 9am-5pm",
            "number five the nineteen nineties monday to friday nine a m to five p m",
        ),
        ("“Café” isn’t NAÏVE—Straße", "cafe isn't naive strasse"),
        ("1,234,567", "one million two hundred thirty four thousand five hundred sixty seven"),
        ("help@rail.com & 555-0123", "help at rail dot com and five five five zero one two three"),
    ] {
        let tokens = Lexicon::default().transcribe(text);
        assert_eq!(
            tokens.iter().map(|token| words(&token.readings[0])).collect::<Vec<_>>().join(" "),
            spoken
        );
    }
}

#[test]
fn other_readings_are_offered() {
    for (text, spoken) in [
        ("$5 million", "dollar five million"),
        ("07:05", "oh seven oh five"),
        ("17:30", "half past five"),
        ("03/05/2024", "march fifth twenty twenty four"),
        ("03/05/2024", "the third of may twenty twenty four"),
        ("BA2490", "b a two four nine oh"),
        ("007", "double oh seven"),
        ("Henry VIII", "henry the eighth"),
        ("5 - 10 mins", "five to ten minutes"),
        ("Mon–Fri", "monday to friday"),
        ("Austin, TX", "austin texas"),
        ("US ATMs", "u s a t m's"),
        ("105", "a hundred and five"),
    ] {
        assert!(can_say(&Lexicon::default().transcribe(text), &format!("{spoken} ")), "{text}: {spoken}");
    }
}

#[test]
fn tokens_keep_their_written_form() {
    let tokens =
        Lexicon::default().transcribe("\u{feff}(“7:45”) — Leeds,York... -5% well-known Москва 🚆 ***");
    let written: Vec<_> = tokens.iter().map(|token| token.written.as_str()).collect();
    assert_eq!(written, ["7:45", "Leeds", "York", "-5%", "well-known", "Москва"]);
    assert!(tokens[5].readings.is_empty());
}

#[test]
fn unlisted_words_take_after_listed_ones() {
    for (word, phones) in [("Euston's", "[Y, UW, S, T, AH, N, Z]"), ("neighbourly", "[N, EY, B, ER, L, IY]")]
    {
        let tokens = Lexicon::default().transcribe(word);
        assert_eq!(format!("{:?}", tokens[0].readings[0].words[0].pronunciations[0]), phones);
    }
}

#[test]
fn phones_are_in_alphabetical_order() {
    assert!(Phone::all().map(Phone::name).is_sorted());
    assert!(Phone::all().enumerate().all(|(index, phone)| phone.index() == index));
    assert_eq!(Phone::from_name("ah0").map(Phone::name), Some("AH"));
    assert_eq!(Phone::from_name("1"), None);
}

fn assert_well_formed(text: &str) {
    let tokens = Lexicon::default().transcribe(text);
    assert_eq!(tokens.iter().filter(|token| token.ends_sentence).count(), sentences(text).len(), "{text:?}");
    let letters = |text: &str| text.chars().filter(|c| c.is_alphanumeric()).count();
    assert_eq!(tokens.iter().map(|token| letters(&token.written)).sum::<usize>(), letters(text), "{text:?}");
    for token in tokens {
        assert!(token.readings.len() <= Token::MAX_READINGS);
        assert_eq!(token.readings.is_empty(), token.written.contains('я'), "{:?}", token.written);
        assert!(token.readings.iter().all(|reading| !reading.words.is_empty()));
        for word in token.readings.iter().flat_map(|reading| &reading.words) {
            let all = &word.pronunciations;
            let is_sound =
                |(index, phones): (usize, &Vec<_>)| !phones.is_empty() && !all[..index].contains(phones);
            assert!(!all.is_empty() && all.iter().enumerate().all(is_sound), "{text:?}: {word:?}");
        }
    }
}

#[test]
fn any_text_gives_well_formed_tokens() {
    let parts: Vec<_> = "0|1|7|12|30|000|1999|99999999999999999999|:|.|,|/|-|–|'|’|'s| | |\n|$|£|%|°|#|+|&|=|½|²|a|h|s|X|St|th|pm|km|May|é|\u{301}|я|!|\"|_|*|million|™|№|×"
        .split('|')
        .collect();
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..20_000 {
        assert_well_formed(
            &(0..random.usize(..7)).map(|_| parts[random.usize(..parts.len())]).collect::<String>(),
        );
    }
}

#[test]
fn very_long_tokens_are_read() {
    for part in ["a", "9", "aB", "1-", "'s", "b.", "1,000", "."] {
        assert_well_formed(&part.repeat(10_000));
    }
}
