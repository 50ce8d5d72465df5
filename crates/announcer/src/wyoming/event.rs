//! Wyoming's events: a line of JSON, then perhaps more JSON, then perhaps bytes.

use std::fmt::Display;
use std::io;

use serde::Deserialize;
use serde_json::{Map, Value, json};
use tokio::io::{AsyncBufRead, AsyncBufReadExt, AsyncReadExt, AsyncWrite, AsyncWriteExt};

pub struct Event {
    pub kind: String,
    pub data: Value,
    pub payload: Vec<u8>,
}

#[derive(Deserialize)]
struct Header {
    #[serde(rename = "type")]
    kind: String,
    data: Option<Map<String, Value>>,
    data_length: Option<u64>,
    payload_length: Option<u64>,
}

pub fn invalid(cause: impl Display) -> io::Error {
    io::Error::new(io::ErrorKind::InvalidData, cause.to_string())
}

impl Event {
    pub fn new(kind: &str, data: Value) -> Self {
        Self { kind: kind.into(), data, payload: Vec::new() }
    }

    /// The next event, of which no part may exceed `most` bytes, or `None` at the end.
    pub async fn read(stream: &mut (impl AsyncBufRead + Unpin), most: u64) -> io::Result<Option<Self>> {
        let too_long = || invalid(format!("an event is longer than the limit of {most} bytes"));
        let not_json = |cause| invalid(format!("an event is not Wyoming's JSON: {cause}"));
        let mut line = Vec::new();
        match (&mut *stream).take(most + 1).read_until(b'\n', &mut line).await? as u64 {
            0 => return Ok(None),
            length if length > most => return Err(too_long()),
            _ => {}
        }
        let header: Header = serde_json::from_slice(&line).map_err(not_json)?;
        let lengths = [header.data_length, header.payload_length].map(Option::unwrap_or_default);
        if lengths.iter().any(|&length| length > most) {
            return Err(too_long());
        }
        let [mut more, mut payload] = lengths.map(|length| vec![0; length as usize]);
        stream.read_exact(&mut more).await?;
        stream.read_exact(&mut payload).await?;
        let mut data = header.data.unwrap_or_default();
        if !more.is_empty() {
            data.extend(serde_json::from_slice::<Map<String, Value>>(&more).map_err(not_json)?);
        }
        Ok(Some(Self { kind: header.kind, data: data.into(), payload }))
    }

    /// The data follows the line, since clients limit a line's length.
    pub async fn write(&self, stream: &mut (impl AsyncWrite + Unpin)) -> io::Result<()> {
        let data = self.data.to_string();
        let header =
            json!({"type": self.kind, "data_length": data.len(), "payload_length": self.payload.len()});
        stream.write_all(&[format!("{header}\n{data}").as_bytes(), &self.payload].concat()).await?;
        stream.flush().await
    }
}
