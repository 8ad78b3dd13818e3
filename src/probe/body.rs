//! Reads a body as a stream: decoded, capped, scanned and digested.

use std::io;
use std::pin::Pin;

use async_compression::tokio::bufread::{BrotliDecoder, DeflateDecoder, GzipDecoder, ZlibDecoder, ZstdDecoder};
use futures_util::{StreamExt, TryStreamExt};
use http_body_util::{BodyExt, BodyStream};
use hyper::Response;
use hyper::body::Incoming;
use hyper::header::{CONTENT_ENCODING, HeaderMap, TRANSFER_ENCODING};
use sha2::{Digest, Sha256};
use tokio::io::{AsyncBufRead, AsyncBufReadExt, AsyncRead, AsyncReadExt};
use tokio_util::io::{ReaderStream, StreamReader};

use super::json_outline::JsonOutline;
use super::markers::{MarkerScan, MarkerScanner};
use crate::observation::Reason;

const MAX_STACKED_CODINGS: usize = 3;

/// The state of a body being read. It outlives the read, so markers seen before a timeout still count.
pub struct Body<'s> {
    decoded: Decoded<'s>,
    /// Scans the raw bytes too, to find markers in a body that claims an encoding it does not have.
    undecoded: MarkerScan<'s>,
    pub trailers: HeaderMap,
}

/// Whether a body is held in memory, for something that reads it as a whole.
pub enum Keep {
    No,
    Yes,
    /// Keeps only the parts that may show that a list has more pages.
    JsonOutline(JsonOutline),
}

struct Decoded<'s> {
    scan: MarkerScan<'s>,
    digest: Option<Sha256>,
    keep: Keep,
    kept: Vec<u8>,
    size: u64,
    cap: u64,
}

impl<'s> Body<'s> {
    pub fn new(scanner: &'s MarkerScanner, cap: u64, is_digested: bool) -> Self {
        Self {
            decoded: Decoded {
                scan: scanner.start(),
                digest: is_digested.then(Sha256::new),
                keep: Keep::No,
                kept: Vec::new(),
                size: 0,
                cap,
            },
            undecoded: scanner.start(),
            trailers: HeaderMap::new(),
        }
    }

    /// `on_chunk` is given the markers that were found so far.
    pub async fn read(
        &mut self,
        response: Response<Incoming>,
        keep: Keep,
        on_chunk: &dyn Fn(&[usize]),
    ) -> Result<(), Reason> {
        self.decoded.keep = keep;
        let codings = codings(response.headers());
        let mut body = response.into_body();
        if !codings.is_empty() {
            return Box::pin(self.read_encoded(body, &codings, on_chunk)).await;
        }
        while let Some(frame) = body.frame().await {
            match frame.map_err(|_| Reason::BodyCutShort)?.into_data() {
                Ok(chunk) => self.decoded.take(&chunk, on_chunk)?,
                Err(trailers) => self.trailers = trailers.into_trailers().unwrap_or_default(),
            }
        }
        Ok(())
    }

    async fn read_encoded(
        &mut self,
        body: Incoming,
        codings: &[String],
        on_chunk: &dyn Fn(&[usize]),
    ) -> Result<(), Reason> {
        let cut_short = |_| io::Error::from(io::ErrorKind::ConnectionAborted);
        let reason = |error: io::Error| match error.kind() {
            io::ErrorKind::ConnectionAborted => Reason::BodyCutShort,
            _ => Reason::Undecodable,
        };
        let chunks = BodyStream::new(body.map_err(cut_short)).map_ok(|frame| {
            let chunk = frame.into_data().unwrap_or_else(|trailers| {
                self.trailers = trailers.into_trailers().unwrap_or_default();
                Default::default()
            });
            self.undecoded.feed(&chunk);
            chunk
        });
        let mut received = Box::pin(StreamReader::new(chunks));
        let Some(&first_byte) = received.fill_buf().await.map_err(reason)?.first() else {
            return Ok(());
        };
        let decoding = async {
            let mut reader = decoder(&mut received, codings, first_byte).ok_or(Reason::Undecodable)?;
            loop {
                let chunk = reader.fill_buf().await.map_err(reason)?;
                if chunk.is_empty() {
                    return Ok(());
                }
                self.decoded.take(chunk, on_chunk)?;
                let length = chunk.len();
                reader.consume(length);
            }
        };
        let result = decoding.await;
        if result == Err(Reason::Undecodable) {
            let mut rest = received.take(self.decoded.cap);
            let _ = tokio::io::copy_buf(&mut rest, &mut tokio::io::sink()).await;
        }
        result
    }

    /// Scans bytes that followed the declared end of the body, and fails because the declared length was too small. Two
    /// common server habits are not failures: a trailing line break, and a body where none is allowed.
    pub fn take_surplus(&mut self, surplus: &[u8], has_no_body: bool) -> Result<(), Reason> {
        if surplus.trim_ascii().is_empty() {
            return Ok(());
        }
        self.decoded.scan.feed(surplus);
        if has_no_body { Ok(()) } else { Err(Reason::BodyCutShort) }
    }

    pub fn kept(&self) -> &[u8] {
        &self.decoded.kept
    }

    pub fn size(&self) -> u64 {
        self.decoded.size
    }

    pub fn markers(&self) -> Vec<usize> {
        [self.decoded.scan.found(), self.undecoded.found()].concat()
    }

    pub fn digest(self) -> Option<[u8; 32]> {
        self.decoded.digest.map(|digest| digest.finalize().into())
    }
}

impl Decoded<'_> {
    fn take(&mut self, chunk: &[u8], on_chunk: &dyn Fn(&[usize])) -> Result<(), Reason> {
        let room = usize::try_from(self.cap - self.size).unwrap_or(usize::MAX);
        let within_cap = &chunk[..chunk.len().min(room)];
        self.scan.feed(within_cap);
        on_chunk(self.scan.found());
        self.size += within_cap.len() as u64;
        if let Some(digest) = &mut self.digest {
            digest.update(within_cap);
        }
        match &mut self.keep {
            Keep::No => {}
            Keep::Yes => self.kept.extend_from_slice(within_cap),
            Keep::JsonOutline(outline) => outline.feed(within_cap, &mut self.kept),
        }
        if chunk.len() > room { Err(Reason::BodyTooLarge) } else { Ok(()) }
    }
}

/// Returns the content and transfer codings, in the order in which they were applied.
pub fn codings(headers: &HeaderMap) -> Vec<String> {
    let mut codings = Vec::new();
    for value in headers.get_all(CONTENT_ENCODING).iter().chain(headers.get_all(TRANSFER_ENCODING)) {
        let listed = String::from_utf8_lossy(value.as_bytes()).to_ascii_lowercase();
        let applied = listed.split(',').map(str::trim).filter(|coding| !matches!(*coding, "" | "identity" | "chunked"));
        codings.extend(applied.map(str::to_owned));
    }
    codings
}

/// Decodes a whole body. Returns `None` if it is damaged, or if the result would be larger than `cap`.
pub async fn decode(received: Vec<u8>, codings: &[String], cap: u64) -> Option<Vec<u8>> {
    let Some(&first_byte) = received.first().filter(|_| !codings.is_empty()) else {
        return Some(received);
    };
    let mut decoded = Vec::new();
    decoder(&received[..], codings, first_byte)?.take(cap + 1).read_to_end(&mut decoded).await.ok()?;
    (decoded.len() as u64 <= cap).then_some(decoded)
}

type Reader<'r> = Pin<Box<dyn AsyncBufRead + 'r>>;

fn decoder<'r>(received: impl AsyncBufRead + 'r, codings: &[String], first_byte: u8) -> Option<Reader<'r>> {
    /// A compression bomb decodes without ever waiting, which would starve the deadline and the other probes. Every
    /// layer yields, since an outer one may take in gigabytes and put out nothing.
    fn buffered<'r>(decoder: impl AsyncRead + 'r) -> Reader<'r> {
        let yielding = async |chunk| {
            tokio::task::yield_now().await;
            chunk
        };
        Box::pin(StreamReader::new(ReaderStream::with_capacity(decoder, 32 * 1024).then(yielding)))
    }
    if codings.len() > MAX_STACKED_CODINGS {
        return None;
    }
    codings.iter().rev().try_fold(Box::pin(received) as Reader<'r>, |inner, coding| {
        Some(match coding.as_str() {
            "gzip" | "x-gzip" => {
                let mut gzip = GzipDecoder::new(inner);
                gzip.multiple_members(true);
                buffered(gzip)
            }
            "zstd" => {
                let mut zstd = ZstdDecoder::new(inner);
                zstd.multiple_members(true);
                buffered(zstd)
            }
            // Servers disagree on whether deflate has a zlib header, whose first byte ends in 8.
            "deflate" if codings.len() == 1 && first_byte & 0x0f != 8 => buffered(DeflateDecoder::new(inner)),
            "deflate" => buffered(ZlibDecoder::new(inner)),
            "br" => buffered(BrotliDecoder::new(inner)),
            _ => return None,
        })
    })
}
