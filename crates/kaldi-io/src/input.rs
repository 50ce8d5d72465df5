//! The tokens and numbers that Kaldi's objects are made of, in binary and in text.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::path::Path;
use std::str::FromStr;

use crate::Fault;

/// No key, tag or number is longer, so a file of another kind fails at once.
const MAX_TOKEN: usize = 4096;
/// The most bytes that are set aside on a file's word alone.
const MAX_RESERVED: u64 = 1 << 20;

pub(crate) struct Input<R> {
    source: R,
    pub binary: bool,
    /// The size of the whole source, where it is known.
    size: Option<u64>,
    position: u64,
}

impl Input<BufReader<File>> {
    pub fn open(path: &Path) -> io::Result<Self> {
        let file = File::open(path)?;
        let size = file.metadata().ok().filter(|found| found.is_file()).map(|found| found.len());
        Ok(Self { size, ..Self::new(BufReader::with_capacity(1 << 16, file)) })
    }
}

impl<R: BufRead> Input<R> {
    pub fn new(source: R) -> Self {
        Self { source, binary: false, size: None, position: 0 }
    }

    /// Learns the mode of the object that starts here: a binary one starts with `\0B`.
    pub fn start_object(&mut self) -> Result<(), Fault> {
        self.binary = self.peek()? == Some(0);
        if self.binary && self.array()? != *b"\0B" {
            return Err(Fault::unexpected("the binary marker \\0B", "\0"));
        }
        Ok(())
    }

    pub fn peek(&mut self) -> Result<Option<u8>, Fault> {
        Ok(self.source.fill_buf()?.first().copied())
    }

    /// Passes over the byte that was just peeked at.
    pub fn advance(&mut self) {
        self.source.consume(1);
        self.position += 1;
    }

    /// Passes over bytes while `skip` holds, and peeks at the next.
    pub fn skip_while(&mut self, skip: impl Fn(u8) -> bool) -> Result<Option<u8>, Fault> {
        while self.peek()?.is_some_and(&skip) {
            self.advance();
        }
        self.peek()
    }

    /// Reads up to white space or `stop`, which stay.
    pub fn word(&mut self, stop: Option<u8>, word: &mut Vec<u8>) -> Result<(), Fault> {
        word.clear();
        loop {
            let arrived = self.source.fill_buf()?;
            let end = arrived.iter().position(|&byte| byte.is_ascii_whitespace() || Some(byte) == stop);
            let length = end.unwrap_or(arrived.len());
            word.extend_from_slice(&arrived[..length.min(MAX_TOKEN + 1)]);
            self.source.consume(length);
            self.position += length as u64;
            if word.len() > MAX_TOKEN {
                return Err(Fault::unexpected("a key, tag or number", &String::from_utf8_lossy(word)));
            }
            if end.is_some() || length == 0 {
                return Ok(());
            }
        }
    }

    /// The next word. One space or tab after it is consumed too, since binary data may follow.
    pub fn token(&mut self) -> Result<String, Fault> {
        self.skip_while(|byte| byte.is_ascii_whitespace())?.ok_or(Fault::CutShort)?;
        let mut word = Vec::new();
        self.word(None, &mut word)?;
        if matches!(self.peek()?, Some(b' ' | b'\t')) {
            self.advance();
        }
        String::from_utf8(word)
            .map_err(|bad| Fault::unexpected("text", &String::from_utf8_lossy(bad.as_bytes())))
    }

    pub fn expect(&mut self, tag: &str) -> Result<(), Fault> {
        let found = self.token()?;
        if found == tag { Ok(()) } else { Err(Fault::unexpected(tag, &found)) }
    }

    pub fn integer(&mut self) -> Result<i32, Fault> {
        if !self.binary {
            return parse(self.token()?.as_bytes(), "an integer");
        }
        sized_integer(self.array()?)
    }

    /// An integer that cannot be negative: a size or an index.
    pub fn count(&mut self) -> Result<usize, Fault> {
        to_count(self.integer()?)
    }

    pub fn float(&mut self) -> Result<f32, Fault> {
        if !self.binary {
            return parse(self.token()?.as_bytes(), "a number");
        }
        match self.array()? {
            [4] => Ok(f32::from_le_bytes(self.array()?)),
            [8] => Ok(f64::from_le_bytes(self.array()?) as f32),
            [size] => Err(Fault::unexpected("a number's size, 4 or 8", &size.to_string())),
        }
    }

    pub fn array<const SIZE: usize>(&mut self) -> Result<[u8; SIZE], Fault> {
        let mut bytes = [0; SIZE];
        self.source.read_exact(&mut bytes)?;
        self.position += SIZE as u64;
        Ok(bytes)
    }

    /// Reads `count` items of `SIZE` bytes each.
    pub fn items<T, const SIZE: usize>(
        &mut self,
        count: u64,
        decode: impl Fn([u8; SIZE]) -> T,
    ) -> Result<Vec<T>, Fault> {
        let claimed = count.saturating_mul(SIZE as u64);
        let left = self.size.map(|size| size.saturating_sub(self.position));
        if let Some(found) = left.filter(|&left| left < claimed) {
            return Err(Fault::ClaimsMore { claimed, found });
        }
        let mut bytes = Vec::with_capacity(claimed.min(left.unwrap_or(MAX_RESERVED)) as usize);
        let found = self.source.by_ref().take(claimed).read_to_end(&mut bytes)? as u64;
        self.position += found;
        if found < claimed {
            return Err(Fault::ClaimsMore { claimed, found });
        }
        Ok(bytes.as_chunks::<SIZE>().0.iter().map(|&item| decode(item)).collect())
    }

    /// Calls `read` `count` times. Unlike a vector of that capacity, it allocates nothing on a false count.
    pub fn repeat<T>(
        &mut self,
        count: usize,
        mut read: impl FnMut(&mut Self) -> Result<T, Fault>,
    ) -> Result<Vec<T>, Fault> {
        let mut items = Vec::new();
        for _ in 0..count {
            items.push(read(self)?);
        }
        Ok(items)
    }
}

/// A binary integer: its size, then its bytes.
pub(crate) fn sized_integer([size, bytes @ ..]: [u8; 5]) -> Result<i32, Fault> {
    if size == 4 {
        Ok(i32::from_le_bytes(bytes))
    } else {
        Err(Fault::unexpected("an integer's size, 4", &size.to_string()))
    }
}

pub(crate) fn to_count(integer: i32) -> Result<usize, Fault> {
    usize::try_from(integer)
        .map_err(|_| Fault::unexpected("a size or index of 0 or more", &integer.to_string()))
}

pub(crate) fn parse<T: FromStr>(word: &[u8], expected: &str) -> Result<T, Fault> {
    let parsed = str::from_utf8(word).ok().and_then(|word| word.parse().ok());
    parsed.ok_or_else(|| Fault::unexpected(expected, &String::from_utf8_lossy(word)))
}
