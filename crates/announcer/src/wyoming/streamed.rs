//! Text that arrives in chunks.

use preenhance_lexicon::sentences;

/// Takes from `text` the sentences that more text cannot change.
pub fn take_finished(text: &mut String) -> String {
    // Whether a full stop ends a sentence depends on the whole of the next word.
    let settled = &text[..text.rfind(char::is_whitespace).unwrap_or(0)];
    let open = match sentences(settled)[..] {
        [.., _, last] => settled.rfind(last).unwrap_or(0),
        _ => 0,
    };
    text.drain(..open).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn streamed_text_is_cut_at_sentences_however_it_arrives() {
        let whole = "Dr. Adams paid $3.50. Go. Go. Café open! See St. Anne at 7 p.m. today.";
        let letters: Vec<char> = whole.chars().collect();
        for size in 1..20 {
            let (mut unspoken, mut spoken) = (String::new(), Vec::new());
            for chunk in letters.chunks(size) {
                unspoken.extend(chunk);
                spoken.push(take_finished(&mut unspoken));
            }
            assert!(unspoken.starts_with("See"));
            spoken.push(unspoken);
            assert_eq!(spoken.concat(), whole);
            assert_eq!(
                spoken.iter().flat_map(|piece| sentences(piece)).collect::<Vec<_>>(),
                sentences(whole)
            );
        }
    }
}
