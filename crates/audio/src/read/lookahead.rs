//! A byte stream in which one can look ahead, since a pipe cannot be rewound.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};

/// Small enough that bytes and their samples stay in the cache.
const READ_SIZE: usize = 32 * 1024;

enum Source<'a> {
    /// A regular file, and its size.
    File(File, u64),
    Stream(Box<dyn Read + Send + Sync + 'a>),
}

pub(super) struct Lookahead<'a> {
    source: Source<'a>,
    buffer: Vec<u8>,
    /// The part of `buffer` that has been read and not yet consumed.
    start: usize,
    end: usize,
    ended: bool,
    position: u64,
}

impl<'a> Lookahead<'a> {
    pub fn new(input: impl Read + Send + Sync + 'a) -> Self {
        Self::over(Source::Stream(Box::new(input)))
    }

    pub fn open(file: File) -> Self {
        match file.metadata() {
            Ok(found) if found.is_file() => Self::over(Source::File(file, found.len())),
            _ => Self::new(file),
        }
    }

    fn over(source: Source<'a>) -> Self {
        Self { source, buffer: vec![0; READ_SIZE], start: 0, end: 0, ended: false, position: 0 }
    }

    /// The bytes consumed so far.
    pub fn position(&self) -> u64 {
        self.position
    }

    /// All that has arrived, which is at least `count` bytes unless the stream has ended.
    pub fn peek(&mut self, count: usize) -> io::Result<&[u8]> {
        if self.end - self.start < count && !self.ended {
            self.buffer.copy_within(self.start..self.end, 0);
            (self.start, self.end) = (0, self.end - self.start);
            self.buffer.resize(self.buffer.len().max(count), 0);
        }
        while self.end - self.start < count && !self.ended {
            let space = &mut self.buffer[self.end..];
            let outcome = match &mut self.source {
                Source::File(file, _) => file.read(space),
                Source::Stream(stream) => stream.read(space),
            };
            match outcome {
                Ok(0) => self.ended = true,
                Ok(length) => self.end += length,
                Err(cause) if cause.kind() == io::ErrorKind::Interrupted => {}
                Err(cause) => return Err(cause),
            }
        }
        Ok(&self.buffer[self.start..self.end])
    }

    /// Passes over `count` bytes, or to the end, and returns how many that was.
    pub fn skip(&mut self, count: u64) -> io::Result<u64> {
        let mut left = count;
        loop {
            let step = left.min((self.end - self.start) as u64);
            self.start += step as usize;
            left -= step;
            if left > 0
                && let Source::File(file, size) = &mut self.source
            {
                let jump = left.min(size.saturating_sub(file.stream_position()?));
                file.seek(SeekFrom::Current(jump as i64))?;
                left -= jump;
            }
            if left == 0 || self.peek(1)?.is_empty() {
                self.position += count - left;
                return Ok(count - left);
            }
        }
    }
}

impl Read for Lookahead<'_> {
    fn read(&mut self, target: &mut [u8]) -> io::Result<usize> {
        let count = self.peek(1)?.read(target)?;
        self.skip(count as u64)?;
        Ok(count)
    }
}
