//! Reads the relations of a Prisma schema, which say what a written column refers to.

use std::collections::HashMap;
use std::sync::LazyLock;

use regex::Regex;

use crate::scan::name_heuristics::stem;
use crate::scan::trace::Referent;
use crate::text::Name;

pub struct Relation {
    field: String,
    /// The model as Prisma's client names it.
    pub target: Name,
    /// The columns of the foreign key, if it is on this side.
    columns: Vec<String>,
}

impl Relation {
    pub fn has_column(&self, column: &str) -> bool {
        self.columns.iter().any(|own| own == column)
    }
}

/// Each model's fields that may be relations, by the stem of the model's name.
#[derive(Default)]
pub struct PrismaSchema(HashMap<String, Vec<Relation>>);

impl PrismaSchema {
    pub fn add(&mut self, text: &str) {
        static FOREIGN_KEY: LazyLock<Regex> =
            LazyLock::new(|| Regex::new(r"\bfields\s*:\s*\[([^\]]*)").expect("the pattern is valid"));
        let mut model = None;
        for line in text.lines().filter_map(|line| line.split("//").next()) {
            let mut words = line.split_whitespace();
            match (words.next(), words.next(), &mut model) {
                (Some("model"), Some(name), None) => model = Some((stem(name), Vec::new())),
                (Some("}"), ..) => self.0.extend(model.take()),
                (Some(field), Some(kind), Some((_, relations)))
                    if kind.starts_with(|c: char| c.is_ascii_alphabetic()) =>
                {
                    let (initial, rest) = kind.trim_end_matches(['?', '[', ']']).split_at(1);
                    let columns =
                        FOREIGN_KEY.captures(line).map(|found| found[1].replace(',', " ")).unwrap_or_default();
                    relations.push(Relation {
                        field: field.to_owned(),
                        target: (initial.to_ascii_lowercase() + rest).into(),
                        columns: columns.split_whitespace().map(str::to_owned).collect(),
                    });
                }
                _ => {}
            }
        }
    }

    fn relations(&self, model: &str) -> impl Iterator<Item = &Relation> {
        self.0.get(&stem(model)).into_iter().flatten().filter(|relation| self.has_model(&relation.target))
    }

    pub fn has_model(&self, name: &str) -> bool {
        self.0.contains_key(&stem(name))
    }

    pub fn relation(&self, model: &str, field: &str) -> Option<&Relation> {
        self.relations(model).find(|relation| relation.field == field)
    }

    /// A column may be part of several keys, and then the shortest says what it refers to.
    pub fn foreign_key(&self, model: &str, column: &str) -> Option<&Relation> {
        self.relations(model)
            .filter(|relation| relation.has_column(column))
            .min_by_key(|relation| relation.columns.len())
    }

    pub fn referent(&self, model: &str) -> Referent {
        Referent {
            model: stem(model),
            has_an_owner: self.relations(model).any(|relation| !relation.columns.is_empty()),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn relations_are_read_by_field_and_by_column() {
        let mut schema = PrismaSchema::default();
        schema.add("model User {\r\n  id String @id\r\n  tasks Task[]\r\n}\r\nenum Kind {\n  one\n}");
        schema.add(
            "model Task{\n  model String\n  notes Json // fields: [notes]\n  \
             doer User? @relation(\"x\", fields: [doneBy, region], references: [id, region])\n}",
        );
        assert_eq!(schema.foreign_key("task", "doneBy").map(|relation| &*relation.target), Some("user"));
        assert_eq!(schema.relation("user", "tasks").map(|relation| &*relation.target), Some("task"));
        assert!(schema.relation("task", "notes").is_none() && schema.foreign_key("task", "notes").is_none());
        assert!(schema.referent("task").has_an_owner && !schema.referent("user").has_an_owner);
        assert!(!schema.has_model("kind"));
    }
}
