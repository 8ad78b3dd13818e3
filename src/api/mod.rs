//! Reads the operations of a Swagger 2.0 or OpenAPI 3.x description. This module never uses the network, and reports
//! any route that it cannot read.

mod node;
mod operation;
mod pattern;
mod references;
mod router;
mod security;
mod servers;

use std::path::{Path, PathBuf};

use bumpalo::Bump;
use indexmap::{IndexMap, IndexSet};

pub use operation::{Effect, Operation, Piece, is_sendable_method, pieces};
pub use pattern::Pattern;
pub use router::Router;
pub use security::{Scheme, SchemeKind, Security};
pub use servers::Placement;

use crate::error::{Error, Result};
use node::Node;
use operation::{METHODS, RequestTemplate};
use references::{Fields, Resolver, first_of_each, text_at};

const NON_METHOD_KEYS: [&str; 6] = ["summary", "description", "servers", "parameters", "additionalOperations", "tags"];
const MAX_OPERATIONS: usize = 1_000_000;

pub struct Description {
    /// The operations, in the order written.
    pub operations: Vec<Operation>,
    pub schemes: Vec<Scheme>,
    /// Each combination of schemes that some `security` key accepts.
    pub requirements: IndexSet<Vec<String>>,
    pub files: Vec<PathBuf>,
    /// Entries that may be routes but could not be read as operations.
    pub unread_entries: IndexSet<String>,
}

pub fn read(path: &Path, placement: Placement<'_>) -> Result<Description> {
    if path.to_string_lossy().contains("://") {
        return Err(Error::new("--openapi takes a file, not a URL", "save the description first, as with `curl -o`"));
    }
    let arena = Bump::new();
    let mut resolver = Resolver::new(&arena);
    let root = resolver.open(path)?;
    let entries = root.entries().unwrap_or_default();
    let path_maps: Vec<Node> =
        entries.iter().filter(|(key, _)| key == "paths" || key == "x-ms-paths").map(|(_, map)| map.clone()).collect();
    let fields = first_of_each(entries);
    check_version(&root, &fields)?;
    let top_level_requirements = security::requirements(&fields);
    let is_public = Security::of(top_level_requirements.as_deref()) == Security::Public;
    let mut reader = Reader {
        unstated_security: if is_public { Security::PublicByDefault } else { Security::Unstated },
        requirements: top_level_requirements.into_iter().flatten().collect(),
        resolver,
        placement,
        operations: IndexMap::new(),
        unread_entries: IndexSet::new(),
    };
    let prefix = placement.prefix_in(&fields, &mut reader.resolver)?.unwrap_or_default();
    for map in path_maps {
        for (route, item) in reader.resolver.entries(&map, "`paths`")?.into_iter().filter(|(key, _)| !is_extension(key))
        {
            reader.path_item(route.trim(), &item, &prefix)?;
        }
    }
    if reader.operations.is_empty() {
        return Err(root.error("the description has no operation under `paths`", "pass the file that lists the routes"));
    }
    Ok(Description {
        operations: placement.place(reader.operations.into_values().collect()),
        schemes: security::schemes(&fields, &mut reader.resolver),
        requirements: reader.requirements,
        files: reader.resolver.into_files(),
        unread_entries: reader.unread_entries,
    })
}

fn check_version(root: &Node, fields: &Fields) -> Result<()> {
    const REMEDY: &str = "pass a Swagger 2.0 or OpenAPI 3.x description, as JSON or YAML";
    let version = text_at(fields, "openapi").or_else(|| text_at(fields, "swagger"));
    match version.as_deref().and_then(|version| version.trim().split('.').next()) {
        Some("2" | "3") => Ok(()),
        None if fields.contains_key("paths") => Ok(()),
        Some(_) => Err(root.error("this version of OpenAPI is not one that veridor reads", REMEDY)),
        None => Err(root.error("this is not an API description: it has no `openapi`, `swagger` or `paths`", REMEDY)),
    }
}

fn is_extension(key: &str) -> bool {
    key.starts_with("x-")
}

struct Reader<'t> {
    resolver: Resolver<'t>,
    placement: Placement<'t>,
    /// Each operation with its server's path prefix, by the operation's name.
    operations: IndexMap<String, (String, Operation)>,
    requirements: IndexSet<Vec<String>>,
    /// The security of an operation that has no `security` key of its own.
    unstated_security: Security,
    unread_entries: IndexSet<String>,
}

impl<'t> Reader<'t> {
    fn path_item(&mut self, route: &str, item: &Node<'t>, prefix: &str) -> Result<()> {
        let mut fields = self.resolver.fields(item, &format!("the path item {route}"))?;
        let prefix = self.placement.prefix_in(&fields, &mut self.resolver)?.unwrap_or_else(|| prefix.to_owned());
        let shared_query = self.query_parameters(&fields, route)?;
        if let Some(additional) = fields.shift_remove("additionalOperations") {
            for (method, operation) in
                self.resolver.fields(&additional, &format!("`additionalOperations` of {route}"))?
            {
                self.operation(&method, route, &operation, &prefix, shared_query.clone())?;
            }
        }
        for (key, operation) in &fields {
            if METHODS.iter().any(|method| method.eq_ignore_ascii_case(key)) {
                self.operation(key, route, operation, &prefix, shared_query.clone())?;
            } else if key.ends_with("any-method") || !(is_extension(key) || NON_METHOD_KEYS.contains(&&**key)) {
                self.unread_entries.insert(format!("`{key}` under {route}"));
            }
        }
        Ok(())
    }

    fn operation(
        &mut self,
        method: &str,
        route: &str,
        node: &Node<'t>,
        prefix: &str,
        mut query: IndexMap<String, bool>,
    ) -> Result<()> {
        let method = method.to_ascii_uppercase();
        let path = if route.starts_with('/') { route.to_owned() } else { format!("/{route}") };
        let name = format!("{method} {path}");
        if !is_sendable_method(&method) {
            self.unread_entries.insert(format!("`{method}` under {route}"));
            return Ok(());
        }
        if self.operations.len() == MAX_OPERATIONS {
            return Err(node.error("there are more operations than the limit of 1,000,000", "split the description"));
        }
        let fields = self.resolver.fields(node, &format!("the operation {name}"))?;
        query.extend(self.query_parameters(&fields, &name)?);
        let prefix = self.placement.prefix_in(&fields, &mut self.resolver)?.unwrap_or_else(|| prefix.to_owned());
        let requirements = security::requirements(&fields);
        // Descriptions add a fragment in order to list one route twice. It is not part of the path.
        let whole_path = format!("{prefix}{}", path.split('#').next().unwrap_or_default());
        let operation = Operation {
            name: name.as_str().into(),
            effect: Effect::of_method(&method),
            request: RequestTemplate {
                method,
                path,
                request_path: String::new(),
                url_path: String::new(),
                whole_path: whole_path.clone(),
                required_query: query.into_iter().filter(|(_, required)| *required).map(|(name, _)| name).collect(),
            },
            security: requirements.as_deref().map_or(self.unstated_security, |own| Security::of(Some(own))),
        };
        self.requirements.extend(requirements.into_iter().flatten());
        if self.operations.entry(name.clone()).or_insert((prefix, operation)).1.request.whole_path != whole_path {
            self.unread_entries.insert(format!("a second {name}, at {whole_path}"));
        }
        Ok(())
    }

    /// Returns each query parameter with whether it is required. Path parameters are read from the path itself.
    fn query_parameters(&mut self, fields: &Fields<'t>, owner: &str) -> Result<IndexMap<String, bool>> {
        let mut query = IndexMap::new();
        let Some(list) = fields.get("parameters") else { return Ok(query) };
        let what = format!("a parameter of {owner}");
        for parameter in self.resolver.items(list, &format!("`parameters` of {owner}"))? {
            let parameter = self.resolver.fields(&parameter, &what)?;
            let name = text_at(&parameter, "name").filter(|_| text_at(&parameter, "in").as_deref() == Some("query"));
            query.extend(name.map(|name| (name, parameter.get("required").is_some_and(Node::is_true))));
        }
        Ok(query)
    }
}
