//! Groups the rows of a page by the sequence whose steps they are.

use std::collections::HashMap;

use maud::{Markup, html};

use crate::suite::{Check, Declaration, Sequence};

/// The steps that a suite declares, by subject.
#[derive(Default)]
pub struct Steps<'d>(HashMap<&'d str, DeclaredStep<'d>>);

#[derive(Clone, Copy)]
pub struct DeclaredStep<'d> {
    pub sequence: &'d Sequence,
    pub check: &'d Check,
    /// Its place among all the steps of the suite.
    pub position: usize,
}

impl<'d> Steps<'d> {
    pub fn of(declaration: &'d Declaration) -> Self {
        let steps = declaration.sequences.iter().flat_map(|it| it.steps.iter().map(move |step| (it, &step.check)));
        let entry = |(position, (sequence, check)): (usize, (_, &'d Check))| {
            (&*check.id, DeclaredStep { sequence, check, position })
        };
        Self(steps.enumerate().map(entry).collect())
    }

    pub fn get(&self, subject: &str) -> Option<DeclaredStep<'d>> {
        self.0.get(subject).copied()
    }

    pub fn sequence_id(&self, subject: &str) -> Option<&'d str> {
        self.get(subject).map(|step| &*step.sequence.id)
    }

    /// Sorting by this puts the checks first, and then the steps as the suite has them.
    pub fn position(&self, subject: &str) -> Option<usize> {
        self.get(subject).map(|step| step.position)
    }

    /// Returns the subject without its sequence's id, which the heading above it has.
    pub fn short_name<'s>(&self, subject: &'s str) -> &'s str {
        self.sequence_id(subject).and_then(|id| subject.strip_prefix(id)?.strip_prefix('#')).unwrap_or(subject)
    }

    /// Draws the rows in their order, with a heading wherever the sequence changes.
    pub fn grouped<R>(
        &self,
        rows: &[R],
        columns: usize,
        subject: impl Fn(&R) -> &str,
        draw: impl Fn(&R) -> Markup,
    ) -> Markup {
        let has_steps = rows.iter().any(|row| self.get(subject(row)).is_some());
        html! {
            @for group in rows.chunk_by(|a, b| self.sequence_id(subject(a)) == self.sequence_id(subject(b))) {
                @if has_steps { tr.group { th colspan=(columns) { div { (self.heading(subject(&group[0]))) } } } }
                @for row in group { (draw(row)) }
            }
        }
    }

    fn heading(&self, subject: &str) -> Markup {
        html! {
            @if let Some(DeclaredStep { sequence, .. }) = self.get(subject) {
                span.faint { "Sequence " } span.subject { (sequence.id) }
                @if let Some(owner) = &sequence.owner { span.faint { ", owned by " (owner) } }
                @if let Some(name) = &sequence.name { span.faint { ": " (name) } }
            } @else { span.faint { "Outside the suite's sequences" } }
        }
    }
}
