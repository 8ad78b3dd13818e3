//! How a long command tells the user what is going on.

pub trait Progress {
    fn notice(&self, message: &str);
    fn starting(&self, requests: usize);
    fn request_done(&self);
}
