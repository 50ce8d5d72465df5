//! Archives: keys, each followed by its value.

use std::fs::File;
use std::io::{BufRead, BufReader, Write};
use std::path::{Path, PathBuf};

use preenhance_store::AtomicFile;

use crate::input::Input;
use crate::table::check_key;
use crate::{Fault, KaldiError, Location, Mode, Place, Script, ScriptEntry, Value};

/// An iterator over the keys and values of an archive, binary or text. It ends after its first error.
pub struct ArkReader<R> {
    name: String,
    input: Input<R>,
    place: Place,
    failed: bool,
}

impl ArkReader<BufReader<File>> {
    /// Opens a file.
    pub fn open(path: &Path) -> Result<Self, KaldiError> {
        let input = Input::open(path).map_err(|cause| Fault::Io(cause).at(path, Place::Whole))?;
        Ok(Self { name: path.display().to_string(), input, place: Place::Whole, failed: false })
    }
}

impl<R: BufRead> ArkReader<R> {
    /// Takes a stream. Errors call it `name`.
    pub fn new(source: R, name: &str) -> Self {
        Self { name: name.into(), input: Input::new(source), place: Place::Whole, failed: false }
    }

    fn entry(&mut self) -> Result<Option<(String, Value)>, Fault> {
        if self.input.skip_while(|byte| byte.is_ascii_whitespace())?.is_none() {
            return Ok(None);
        }
        let key = self.input.token()?;
        check_key(&key)?;
        self.place = Place::Key(key.clone());
        self.input.start_object()?;
        let value = Value::read(&mut self.input)?;
        self.place = Place::AfterKey(key.clone());
        Ok(Some((key, value)))
    }
}

impl<R: BufRead> Iterator for ArkReader<R> {
    type Item = Result<(String, Value), KaldiError>;

    fn next(&mut self) -> Option<Self::Item> {
        if self.failed {
            return None;
        }
        let entry = self.entry().map_err(|fault| KaldiError {
            name: self.name.clone(),
            place: self.place.clone(),
            fault,
        });
        self.failed = entry.is_err();
        entry.transpose()
    }
}

/// Writes an archive, and notes where each value lies for its script file.
pub struct ArkWriter<'a> {
    path: PathBuf,
    sink: Sink<'a>,
    mode: Mode,
    position: u64,
    entries: Vec<ScriptEntry>,
}

enum Sink<'a> {
    File(AtomicFile),
    Stream(Box<dyn Write + Send + 'a>),
}

impl<'a> ArkWriter<'a> {
    /// Starts a file, which takes its name in [`ArkWriter::finish`]. A dropped writer leaves nothing behind.
    pub fn create(path: &Path, mode: Mode) -> Result<Self, KaldiError> {
        let sink = Sink::File(AtomicFile::create(path)?);
        let path = std::path::absolute(path).map_err(|cause| Fault::Io(cause).at(path, Place::Whole))?;
        Ok(Self { path, sink, mode, position: 0, entries: Vec::new() })
    }

    /// Starts a stream. Errors and the script call it `name`.
    pub fn new(output: impl Write + Send + 'a, name: &str, mode: Mode) -> Self {
        Self {
            path: name.into(),
            sink: Sink::Stream(Box::new(output)),
            mode,
            position: 0,
            entries: Vec::new(),
        }
    }

    /// Appends an entry. A key is not empty, and has no white space.
    pub fn write(&mut self, key: &str, value: &Value) -> Result<(), KaldiError> {
        self.append(key, value).map_err(|fault| fault.at(&self.path, Place::Key(key.into())))
    }

    fn append(&mut self, key: &str, value: &Value) -> Result<(), Fault> {
        check_key(key)?;
        let mut bytes = format!("{key} ").into_bytes();
        let location =
            Location::File { path: self.path.clone(), offset: Some(self.position + bytes.len() as u64) };
        value.write(self.mode, &mut bytes)?;
        match &mut self.sink {
            Sink::File(file) => file.file().write_all(&bytes)?,
            Sink::Stream(stream) => stream.write_all(&bytes)?,
        }
        self.position += bytes.len() as u64;
        self.entries.push(ScriptEntry { key: key.into(), location, rows: None, columns: None });
        Ok(())
    }

    /// Completes the archive, and returns the script that indexes it, for [`Script::write`].
    ///
    /// The script names a file by its absolute path, as Kaldi's recipes do.
    pub fn finish(self) -> Result<Script, KaldiError> {
        match self.sink {
            Sink::File(file) => file.commit()?,
            Sink::Stream(mut stream) => {
                stream.flush().map_err(|cause| Fault::Io(cause).at(&self.path, Place::Whole))?
            }
        }
        Ok(Script { entries: self.entries })
    }
}
