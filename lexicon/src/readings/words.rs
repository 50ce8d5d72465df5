//! Runs of letters: words, abbreviations, acronyms and Roman numerals.

use super::phrases::{Phrases, join};
use super::{calendar, numbers, quantities};
use crate::characters::is_among;
use crate::dictionary;
use crate::entries::Entries;
use crate::split::Place;

/// Capitals up to this many may be spelt out, even where they make a word.
const LONGEST_ACRONYM: usize = 5;
/// Unknown words up to this long may be spelt out in any case.
const LONGEST_SHORT_FORM: usize = 4;
/// Words that are read as words in text that is all capitals.
const NEVER_SPELT: &str =
    "the to of and for is in on at by be we you your are this that will from with not now has";

/// Short forms, each followed by `=` and its expansions.
const ABBREVIATIONS: &str = "mr=mister,mrs=missus,ms=ms|miss,mx=mix,dr=doctor|drive,prof=professor,rev=reverend,\
    capt=captain,lt=lieutenant,sgt=sergeant,col=colonel,gen=general,gov=governor,sen=senator,rep=representative,\
    hon=honorable,fr=father,jr=junior,sr=senior|sister,st=saint|street,ave=avenue,av=avenue,rd=road,blvd=boulevard,\
    ln=lane,hwy=highway,pkwy=parkway,fwy=freeway,expy=expressway,sq=square,ct=court,pl=place,cres=crescent,\
    terr=terrace,gdns=gardens,pk=park,mt=mount,ft=fort|feet,pt=point|part,rte=route,rt=route|right,apt=apartment,\
    ste=suite,bldg=building,rm=room,fl=floor,lvl=level,stn=station,sta=station,jct=junction,jn=junction,\
    plat=platform,plt=platform,flt=flight,arr=arrives|arriving|arrival,dep=departs|departing|departure,\
    intl=international,int'l=international,natl=national,ctr=center,dept=department,univ=university,hosp=hospital,\
    govt=government,asst=assistant,mgr=manager,inc=incorporated,ltd=limited,co=company|county,corp=corporation,\
    bros=brothers,etc=et cetera,e.g=for example|e. g.,eg=for example,i.e=i. e.|that is,ie=that is,vs=versus,\
    approx=approximately,est=estimated,max=maximum,min=minimum|minutes|minute,mins=minutes,hr=hour,hrs=hours,\
    secs=seconds,tel=telephone,ext=extension,ref=reference,vol=volume,pg=page,pp=pages,misc=miscellaneous,\
    incl=including,excl=excluding,pls=please,attn=attention,appt=appointment,qty=quantity,avg=average,\
    ne=north east,nw=north west,se=south east,sw=south west,nb=northbound,sb=southbound,eb=eastbound,wb=westbound,\
    n=north,s=south,e=east,w=west,v=versus,x=by|times,xmas=christmas,ok=okay,mph=miles per hour,km=kilometers,\
    kg=kilograms";

/// The postal codes of US states, which are expanded only after a comma.
const STATES: &str = "al=alabama,ak=alaska,az=arizona,ar=arkansas,ca=california,co=colorado,ct=connecticut,\
    de=delaware,fl=florida,ga=georgia,hi=hawaii,id=idaho,il=illinois,in=indiana,ia=iowa,ks=kansas,ky=kentucky,\
    la=louisiana,me=maine,md=maryland,ma=massachusetts,mi=michigan,mn=minnesota,ms=mississippi,mo=missouri,\
    mt=montana,ne=nebraska,nv=nevada,nh=new hampshire,nj=new jersey,nm=new mexico,ny=new york,nc=north carolina,\
    nd=north dakota,oh=ohio,ok=oklahoma,or=oregon,pa=pennsylvania,ri=rhode island,sc=south carolina,\
    sd=south dakota,tn=tennessee,tx=texas,ut=utah,vt=vermont,va=virginia,wa=washington,wv=west virginia,\
    wi=wisconsin,wy=wyoming";

fn expand(word: &str, table: &str) -> Option<Phrases> {
    table.split(',').find_map(|item| item.strip_prefix(word)?.strip_prefix('=')).map(Phrases::from)
}

/// What a lower-case short form stands for.
pub(super) fn abbreviation(word: &str) -> Option<Phrases> {
    expand(word, ABBREVIATIONS)
}

/// The names of the letters in a lower-case word.
pub(super) fn spelt(word: &str) -> String {
    join(word.chars().filter(char::is_ascii_lowercase).map(|letter| format!("{letter}.")))
}

/// A token made of letters alone.
pub(super) fn in_context(place: Place, entries: &Entries) -> Phrases {
    let span = place.span();
    let word = span.lower.as_str();
    let before_number = place.next().is_some_and(|next| next.is_numeric());
    let number_before = place.just_before().filter(|before| before.is_numeric());
    let after_name = place.just_before().is_some_and(|before| before.is_capitalised());
    let before_name = place.next().is_some_and(|next| next.is_capitalised());
    let first = match word {
        "no" if before_number && (span.gap.starts_with('.') || span.is_capitalised()) => {
            Some("number".into())
        }
        "nos" if before_number => Some("numbers".into()),
        "am" | "pm" if number_before.is_some() => Some(spelt(word).into()),
        "st" if after_name && !before_name => Some("street".into()),
        "dr" if after_name && !before_name => Some("drive".into()),
        _ => quantities::scale_after_money(place).or_else(|| quantities::unit(word, &number_before?.lower)),
    };
    let roman = numbers::roman(&span.plain).filter(|_| word.len() > 1 || after_name).map(|number| {
        let count = numbers::cardinal(number);
        count
            .clone()
            .or(Phrases::from("the").then(numbers::ordinal(number)))
            .or(Phrases::from("roman").then(count))
    });
    let (long_roman, short_roman) = if word.len() > 1 { (roman, None) } else { (None, roman) };
    let in_date = span.is_capitalised() || before_number || number_before.is_some();
    let after_comma = place.previous().is_some_and(|previous| previous.gap.starts_with(','));
    let options = [
        first,
        long_roman,
        calendar::name(word).filter(|_| before_number || number_before.is_some()),
        Some(alone(&span.plain, entries)),
        calendar::name(word).filter(|_| in_date),
        short_roman,
        (after_comma && is_capitals(&span.plain)).then(|| expand(word, STATES)).flatten(),
        (word == "in" && number_before.is_some()).then(|| "inches".into()),
    ];
    options.into_iter().flatten().fold(Phrases::default(), Phrases::or)
}

fn is_capitals(text: &str) -> bool {
    !text.contains(|c: char| c.is_ascii_lowercase())
}

/// Letters, with apostrophes between them, whatever stands around.
pub(super) fn alone(text: &str, entries: &Entries) -> Phrases {
    let word = text.to_ascii_lowercase();
    if entries.get(&word).is_some() {
        return word.into();
    }
    if word.len() == 1 {
        let letter = if word == "a" { word.clone() } else { spelt(&word) };
        return Phrases::from(letter).or(abbreviation(&word).filter(|_| text != "s").unwrap_or_default());
    }
    let is_listed = dictionary::contains(&word);
    let said = match acronym_with_s(text) {
        Some(letters) if is_listed => Phrases::from(word.as_str()).or(letters),
        Some(letters) => letters.or(word.as_str()),
        None => said_or_spelt(text, &word, is_listed),
    };
    let said = if is_listed { said } else { camel_case(text, entries).unwrap_or_default().or(said) };
    match abbreviation(&word) {
        Some(full) if is_among(&word, "max rev col gen rep hon apt co") => said.or(full),
        Some(full) => full.or(said).or(spelt(&word)),
        None => said,
    }
}

fn said_or_spelt(text: &str, word: &str, is_listed: bool) -> Phrases {
    let has_vowel = word.contains(['a', 'e', 'i', 'o', 'u', 'y']);
    let is_capitals = is_capitals(text);
    let longest = if is_capitals { LONGEST_ACRONYM } else { LONGEST_SHORT_FORM };
    let may_spell = !word.contains('\'') && word.len() <= longest && !is_among(word, NEVER_SPELT);
    match is_listed {
        false if !has_vowel || (may_spell && is_capitals && word.len() < 4) => {
            Phrases::from(spelt(word)).or(word)
        }
        false if may_spell || is_capitals => Phrases::from(word).or(spelt(word)),
        true if may_spell && (is_capitals || !has_vowel) => Phrases::from(word).or(spelt(word)),
        _ => word.into(),
    }
}

/// `ATMs`, `NHS's`.
fn acronym_with_s(text: &str) -> Option<Phrases> {
    let stem = text.strip_suffix("'s").or_else(|| text.strip_suffix('s'))?;
    let is_acronym =
        (2..=LONGEST_ACRONYM).contains(&stem.len()) && stem.bytes().all(|byte| byte.is_ascii_uppercase());
    is_acronym.then(|| format!("{}'s", spelt(&stem.to_ascii_lowercase())).into())
}

/// `ScotRail`, `eTicket`.
fn camel_case(text: &str, entries: &Entries) -> Option<Phrases> {
    let mut start = 0;
    let humps =
        text.as_bytes().chunk_by(|left, right| !(left.is_ascii_lowercase() && right.is_ascii_uppercase()));
    let parts: Vec<_> = humps
        .map(|hump| {
            start += hump.len();
            &text[start - hump.len()..start]
        })
        .collect();
    (parts.len() > 1)
        .then(|| Phrases::sequence(parts.into_iter().map(|part| alone(part, entries))).at_most(4))
}
