//! The user's cache, and fetching files from Hugging Face into it.

use std::error::Error;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::mpsc;
use std::time::Duration;
use std::{env, fs, thread};

use indicatif::{ProgressBar, ProgressStyle};
use preenhance_store::write_atomically;
use ureq::tls::{RootCerts, TlsConfig};

use super::unusable;
use crate::BridgeError;

/// A server that is silent for this long has stalled.
const PATIENCE: Duration = Duration::from_secs(60);
/// Protocol buffers end here, and so do ONNX files.
const MAX_BYTES: u64 = 2 << 30;
const PIECE_BYTES: u64 = 1 << 16;

/// Says what is wrong with a file's content, if anything.
pub type Check = fn(&[u8]) -> Result<(), String>;

/// Where files come from, and where they are kept.
pub struct Hub {
    endpoint: String,
    cache: PathBuf,
}

impl Hub {
    /// Follows `HF_ENDPOINT` and `XDG_CACHE_HOME`.
    pub fn from_environment() -> Result<Self, BridgeError> {
        let chosen = env::var_os("XDG_CACHE_HOME").filter(|folder| !folder.is_empty()).map(PathBuf::from);
        let cache = chosen.or_else(|| Some(env::home_dir()?.join(".cache")));
        let cache = cache
            .ok_or_else(|| unusable("~/.cache".as_ref(), "there is no home folder: set XDG_CACHE_HOME"))?;
        let endpoint = env::var("HF_ENDPOINT").unwrap_or_else(|_| "https://huggingface.co".into());
        Ok(Self { endpoint, cache: cache.join("preenhance") })
    }

    /// The cached copy of a repository's file. It gets its name only once it is whole and has passed `check`.
    pub fn fetch(&self, repository: &str, file: &str, check: Check) -> Result<PathBuf, BridgeError> {
        let name = file.rsplit('/').next().unwrap_or(file);
        let path = self.cache.join(repository).join(name);
        if !path.is_file() {
            let url = format!("{}/{repository}/resolve/main/{file}", self.endpoint.trim_end_matches('/'));
            let bytes = download(&url, name).map_err(|cause| cause.to_string());
            let bytes = bytes.and_then(|bytes| check(&bytes).map(|()| bytes));
            store(&path, &bytes.map_err(|cause| BridgeError::Download { url, cause })?)?;
        }
        Ok(path)
    }

    /// A file with these bytes, for sherpa-onnx to read. It is named after them, and written only if it is not there.
    pub fn keep(&self, bytes: &[u8], extension: &str) -> Result<PathBuf, BridgeError> {
        let path =
            self.cache.join(format!("prepared/{}-{:08x}.{extension}", bytes.len(), crc32fast::hash(bytes)));
        if !fs::read(&path).is_ok_and(|found| found == bytes) {
            store(&path, bytes)?;
        }
        Ok(path)
    }
}

fn store(path: &Path, bytes: &[u8]) -> Result<(), BridgeError> {
    let folder = path.parent().unwrap_or(path);
    fs::create_dir_all(folder).map_err(|cause| unusable(folder, cause))?;
    write_atomically(path, bytes).map_err(|error| unusable(path, error.cause))
}

/// Holds the file in memory, so that an interrupted download leaves nothing behind.
fn download(url: &str, name: &str) -> Result<Vec<u8>, Box<dyn Error>> {
    let settings = ureq::Agent::config_builder()
        .tls_config(TlsConfig::builder().root_certs(RootCerts::PlatformVerifier).build())
        .timeout_connect(Some(PATIENCE))
        .timeout_recv_response(Some(PATIENCE));
    let body = settings.build().new_agent().get(url).call()?.into_body();
    let style = ProgressStyle::with_template("fetching {msg} {wide_bar} {bytes}/{total_bytes}, {eta} left")?;
    let progress =
        ProgressBar::new(body.content_length().unwrap_or(0)).with_style(style).with_message(name.to_owned());

    // ureq can limit the time of a whole body, which would cut off a slow line, but not that of a stall.
    let (sender, pieces) = mpsc::sync_channel::<io::Result<Vec<u8>>>(4);
    let mut reader = body.into_with_config().limit(MAX_BYTES).reader();
    thread::spawn(move || {
        loop {
            let mut piece = Vec::new();
            let result = reader.by_ref().take(PIECE_BYTES).read_to_end(&mut piece);
            if sender.send(result.map(|_| piece)).is_err() {
                break;
            }
        }
    });
    let mut bytes = Vec::new();
    loop {
        let piece = pieces.recv_timeout(PATIENCE).map_err(|_| "the download stalled")??;
        if piece.is_empty() {
            return Ok(bytes);
        }
        progress.inc(piece.len() as u64);
        bytes.extend(piece);
    }
}

#[cfg(test)]
mod tests {
    use std::io::{BufRead, BufReader, Write};
    use std::net::TcpListener;

    use super::*;

    #[test]
    fn only_a_whole_and_sound_download_is_kept_and_it_is_fetched_once() {
        let (listener, cache) = (TcpListener::bind("127.0.0.1:0").unwrap(), tempfile::tempdir().unwrap());
        let hub = Hub {
            endpoint: format!("http://{}", listener.local_addr().unwrap()),
            cache: cache.path().into(),
        };
        let server = thread::spawn(move || {
            for (status, length, body) in
                [(404, 0, ""), (200, 99, "model, cut"), (200, 6, "<html>"), (200, 5, "model")]
            {
                let mut stream = listener.accept().unwrap().0;
                BufReader::new(&stream).lines().find(|line| line.as_ref().unwrap().is_empty());
                write!(stream, "HTTP/1.1 {status} X\r\nContent-Length: {length}\r\n\r\n{body}").unwrap();
            }
        });
        let check: Check =
            |bytes| bytes.starts_with(b"model").then_some(()).ok_or_else(|| "not a model".into());
        for _ in 0..3 {
            assert!(matches!(hub.fetch("a/b", "c/d.onnx", check), Err(BridgeError::Download { .. })));
            assert_eq!(cache.path().read_dir().unwrap().count(), 0);
        }
        let path = hub.fetch("a/b", "c/d.onnx", check).unwrap();
        server.join().unwrap();
        assert_eq!(hub.fetch("a/b", "c/d.onnx", check).unwrap(), path);
        assert_eq!(fs::read(path).unwrap(), b"model");
    }
}
