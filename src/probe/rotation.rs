//! Notices when a target replaces a session's cookie or token, and which of several replacements to keep.

/// The cookies and the captured headers of a session, each as a name and a value.
pub type Credentials = Vec<(String, String)>;

#[derive(Default)]
pub struct Rotation {
    /// What the login left, with the latest values. A later cookie, such as a flash message, is no credential.
    credentials: Credentials,
    pub count: u32,
    /// The status of the answer that made the last replacement.
    status: u16,
}

/// Ranks a status by how likely its request was signed in.
fn sign_of_life(status: u16) -> u8 {
    match status {
        401 => 0,
        300..=399 => 1,
        403 => 2,
        200..=299 => 4,
        _ => 3,
    }
}

impl Rotation {
    pub fn note_login(&mut self, credentials: Credentials) {
        self.credentials = credentials;
    }

    pub fn note_answer(&mut self, now: Credentials, status: u16) {
        let is_known = |(name, _): &(String, String)| self.credentials.iter().any(|(own, _)| own == name);
        let now: Credentials = now.into_iter().filter(is_known).collect();
        if now.iter().any(|it| !self.credentials.contains(it)) {
            self.credentials.retain(|(name, _)| now.iter().all(|(other, _)| other != name));
            self.credentials.extend(now);
            (self.count, self.status) = (self.count + 1, status);
        }
    }

    /// A request that crossed with a replacement may be answered with a stranger's cookie, or with a deletion. Such an
    /// answer must not undo the replacement. `count_when_sent` says whether it crossed.
    pub fn outranks(&self, count_when_sent: u32, status: u16) -> bool {
        count_when_sent != self.count && sign_of_life(status) < sign_of_life(self.status)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn pairs(text: &str) -> Credentials {
        text.split(' ').filter_map(|it| it.split_once('=')).map(|(name, value)| (name.into(), value.into())).collect()
    }

    #[test]
    fn only_a_new_value_for_what_the_login_left_is_a_rotation() {
        let mut rotation = Rotation::default();
        rotation.note_login(pairs("sid=1 welcome=1"));
        for (now, count) in
            [("sid=1 flash=1", 0), ("sid=1 flash=2", 0), ("sid=2", 1), ("sid=2", 1), ("", 1), ("sid=3", 2)]
        {
            rotation.note_answer(pairs(now), 200);
            assert_eq!(rotation.count, count, "{now}");
        }
    }

    #[test]
    fn a_crossed_answer_is_outranked_if_it_looks_more_signed_out() {
        let mut rotation = Rotation::default();
        rotation.note_login(pairs("sid=1"));
        rotation.note_answer(pairs("sid=2"), 403);
        assert_eq!(
            [401, 302, 403, 404, 200].map(|status| rotation.outranks(0, status)),
            [true, true, false, false, false]
        );
        assert!(!rotation.outranks(1, 401));
    }
}
