//! A parameter of a request: its name, where its value goes, and how a path spells it.

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Location {
    /// One segment of the path, or a part of one.
    Segment,
    /// Any number of segments, as in `{key+}`.
    Segments,
    /// One value in the query.
    Query,
    /// Any number of `name=value` pairs in the query.
    QueryPairs,
    Header,
    Cookie,
}

impl Location {
    /// The characters that keep their meaning in a value, while the text between them is escaped.
    pub fn separators(self) -> &'static [char] {
        match self {
            Self::Segments => &['/'],
            Self::QueryPairs => &['&', '='],
            Self::Segment | Self::Query | Self::Header | Self::Cookie => &[],
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Parameter<'p> {
    pub name: &'p str,
    /// What stands between the braces: the name, and any sign that the value keeps its separators.
    pub written: &'p str,
    pub location: Location,
}

impl<'p> Parameter<'p> {
    pub fn new(name: &'p str, location: Location) -> Self {
        Self { name, written: name, location }
    }

    /// AWS writes a value of several segments as `{key+}`, RFC 6570 as `{+key}`, and ASP.NET as `{*key}` or `{**key}`.
    fn in_url(written: &'p str, is_in_query: bool) -> Self {
        let bare = written.strip_suffix('+').unwrap_or(written.trim_start_matches(['+', '*']));
        let location = match (is_in_query, bare == written) {
            (false, true) => Location::Segment,
            (false, false) => Location::Segments,
            (true, true) => Location::Query,
            (true, false) => Location::QueryPairs,
        };
        Self { name: bare, written, location }
    }

    pub fn is_named(&self, name: &str) -> bool {
        [self.name, self.written].contains(&name)
            || (self.location == Location::Header && self.name.eq_ignore_ascii_case(name))
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Piece<'p> {
    Literal(&'p str),
    Parameter(Parameter<'p>),
}

/// Splits a path into literal text and `{name}` parameters.
pub fn pieces(path: &str) -> impl Iterator<Item = Piece<'_>> {
    let mut is_in_query = false;
    let cut = path.split_inclusive('}').flat_map(move |part| {
        match part.strip_suffix('}').and_then(|part| part.rsplit_once('{')) {
            Some((before, written)) => {
                is_in_query |= before.contains('?');
                [Piece::Literal(before), Piece::Parameter(Parameter::in_url(written, is_in_query))]
            }
            None => [Piece::Literal(part), Piece::Literal("")],
        }
    });
    cut.filter(|piece| *piece != Piece::Literal(""))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_sign_beside_the_name_keeps_the_separators_of_its_part_of_the_url() {
        for (path, name, location) in [
            ("/a/{key}", "key", Location::Segment),
            ("/a/{key+}", "key", Location::Segments),
            ("/a/{+key}", "key", Location::Segments),
            ("/a/{**key}", "key", Location::Segments),
            ("/{name=projects/*}", "name=projects/*", Location::Segment),
            ("/a?b={key}", "key", Location::Query),
            ("/a?b={b}&{key+}", "key", Location::QueryPairs),
        ] {
            let Some(Piece::Parameter(parameter)) = pieces(path).last() else { panic!("{path}") };
            assert_eq!((parameter.name, parameter.location), (name, location), "{path}");
        }
    }
}
