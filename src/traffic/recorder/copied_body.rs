//! A body that is passed on chunk by chunk, while the transcript gets a copy.

use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, ready};

use hyper::body::{Body, Bytes, Frame, SizeHint};

use super::transcript::{Side, Transcript};

pub struct CopiedBody {
    body: reqwest::Body,
    transcript: Arc<Transcript>,
    index: usize,
    side: Side,
}

impl CopiedBody {
    pub fn wrap(body: reqwest::Body, transcript: &Arc<Transcript>, index: usize, side: Side) -> reqwest::Body {
        // An empty body is never polled.
        transcript.copy(index, side, &[], body.is_end_stream());
        reqwest::Body::wrap(Self { body, transcript: transcript.clone(), index, side })
    }
}

impl Body for CopiedBody {
    type Data = Bytes;
    type Error = reqwest::Error;

    fn poll_frame(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Option<reqwest::Result<Frame<Bytes>>>> {
        let polled = ready!(Pin::new(&mut self.body).poll_frame(context));
        match polled.as_ref().map(|frame| frame.as_ref().map(Frame::data_ref)) {
            Some(Ok(Some(chunk))) => self.transcript.copy(self.index, self.side, chunk, self.body.is_end_stream()),
            None | Some(Ok(None)) => self.transcript.copy(self.index, self.side, &[], true),
            Some(Err(_)) => {}
        }
        Poll::Ready(polled)
    }

    fn is_end_stream(&self) -> bool {
        self.body.is_end_stream()
    }

    fn size_hint(&self) -> SizeHint {
        self.body.size_hint()
    }
}
