//! Reads the operations of a Swagger 2.0 or OpenAPI 3.x description. This module never uses the network, and reports
//! any route that it cannot read.

mod contract;
mod documents;
mod node;
mod operation;
mod parameter;
mod parameter_list;
mod pattern;
mod placement;
mod references;
mod router;
mod schema;
mod schemes;
mod security;
mod servers;

use std::path::{Path, PathBuf};
use std::rc::Rc;

use bumpalo::Bump;
use indexmap::{IndexMap, IndexSet};

pub use contract::{Contract, Encoding, Input};
pub use operation::{Destination, Effect, Operation, RequestTemplate, header_fields, is_sendable_method};
pub use parameter::{Location, Parameter, Piece, pieces};
pub use pattern::Pattern;
pub use placement::{Placement, TokenUrl, common_prefix};
pub use router::Router;
pub use schema::{Schema, SchemaId};
pub use schemes::{Scheme, SchemeKind};
pub use security::Security;

use crate::error::{Error, Result};
use crate::text::Name;
use contract::ContractReader;
use node::Node;
use operation::METHODS;
use parameter_list::ParameterList;
use placement::Layout;
use references::{Fields, Resolver, first_of_each, text_at};
use schema::SchemaReader;
use servers::Server;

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
    /// One for each operation under `Detail::Contracts`, and otherwise none.
    pub contracts: Vec<Contract>,
    pub schemas: Vec<Schema>,
}

/// How much of a description is read. Its schemas are most of it, and few commands need them.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Detail {
    Routes,
    Contracts,
}

pub fn read(path: &Path, placement: Placement<'_>, detail: Detail) -> Result<Description> {
    if path.to_string_lossy().contains("://") {
        return Err(Error::new("--openapi takes a file, not a URL", "save the description first, as with `curl -o`"));
    }
    let arena = Bump::new();
    let mut resolver = Resolver::new(&arena);
    let root = resolver.documents.open(path)?;
    let entries = root.entries().unwrap_or_default();
    let path_maps: Vec<Node> =
        entries.iter().filter(|(key, _)| key == "paths" || key == "x-ms-paths").map(|(_, map)| map.clone()).collect();
    let fields = first_of_each(entries);
    check_version(&root, &fields)?;
    let top_level_requirements = security::requirements(&fields);
    let mut reader = Reader {
        default_security: Security::of(top_level_requirements.as_deref()).as_default(),
        requirements: top_level_requirements.into_iter().flatten().collect(),
        resolver,
        placement,
        operations: IndexMap::new(),
        unread_entries: IndexSet::new(),
        contracts: (detail == Detail::Contracts).then(Vec::new),
        schemas: SchemaReader::default(),
    };
    let servers = reader.servers_in(&fields)?.unwrap_or_default();
    for map in path_maps {
        for (route, item) in reader.resolver.entries(&map, "`paths`")?.into_iter().filter(|(key, _)| !is_extension(key))
        {
            reader.path_item(route.trim(), &item)?;
        }
    }
    if reader.operations.is_empty() {
        return Err(root.error("the description has no operation under `paths`", "pass the file that lists the routes"));
    }
    let mut operations: Vec<Operation> = reader.operations.into_values().collect();
    let layout = Layout::of(placement, &servers, &operations);
    operations.iter_mut().for_each(|operation| layout.place(operation));
    Ok(Description {
        operations,
        schemes: schemes::schemes(&fields, &layout, &mut reader.resolver),
        requirements: reader.requirements,
        contracts: reader.contracts.unwrap_or_default(),
        schemas: reader.schemas.finish(&mut reader.resolver),
        files: reader.resolver.documents.into_files(),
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
    operations: IndexMap<Name, Operation>,
    requirements: IndexSet<Vec<String>>,
    /// The security of an operation that has no `security` key of its own.
    default_security: Security,
    unread_entries: IndexSet<String>,
    contracts: Option<Vec<Contract>>,
    schemas: SchemaReader<'t>,
}

/// What a path item gives to its operations.
struct Inherited<'f, 't> {
    fields: &'f Fields<'t>,
    servers: Rc<[Server]>,
    parameters: ParameterList,
}

impl<'t> Reader<'t> {
    fn path_item(&mut self, route: &str, item: &Node<'t>) -> Result<()> {
        let mut fields = self.resolver.fields(item, &format!("the path item {route}"))?;
        let additional = fields.shift_remove("additionalOperations");
        let inherited = Inherited {
            fields: &fields,
            servers: self.servers_in(&fields)?.unwrap_or_default(),
            parameters: ParameterList::default().with(&fields, route, &mut self.resolver)?,
        };
        if let Some(additional) = additional {
            for (method, operation) in
                self.resolver.fields(&additional, &format!("`additionalOperations` of {route}"))?
            {
                self.operation(&method, route, &operation, &inherited)?;
            }
        }
        for (key, operation) in &fields {
            if METHODS.iter().any(|method| method.eq_ignore_ascii_case(key)) {
                self.operation(key, route, operation, &inherited)?;
            } else if key.ends_with("any-method") || !(is_extension(key) || NON_METHOD_KEYS.contains(&&**key)) {
                self.unread_entries.insert(format!("`{key}` under {route}"));
            }
        }
        Ok(())
    }

    fn operation(&mut self, method: &str, route: &str, node: &Node<'t>, inherited: &Inherited<'_, 't>) -> Result<()> {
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
        let required = inherited.parameters.with(&fields, &name, &mut self.resolver)?.required();
        let servers = self.servers_in(&fields)?.unwrap_or_else(|| inherited.servers.clone());
        let requirements = security::requirements(&fields);
        let security = requirements.as_deref().map_or(self.default_security, |own| Security::of(Some(own)));
        self.requirements.extend(requirements.into_iter().flatten());
        let operation = Operation::new(method, path, servers.clone(), required, security);
        if let Some(contracts) = self.contracts.as_mut().filter(|_| !self.operations.contains_key(&operation.name)) {
            let mut reader = ContractReader { resolver: &mut self.resolver, schemas: &mut self.schemas };
            contracts.push(reader.contract(&fields, inherited.fields));
        }
        let first = &self.operations.entry(operation.name.clone()).or_insert(operation).request;
        if first.servers != servers {
            let prefix = servers.first().map_or("", |server| &server.prefix);
            self.unread_entries.insert(format!("a second {name}, at {prefix}{}", first.route()));
        }
        Ok(())
    }

    /// Returns `None` if this level names no server, and so has those of the level above.
    fn servers_in(&mut self, fields: &Fields<'t>) -> Result<Option<Rc<[Server]>>> {
        match servers::servers_in(fields, &mut self.resolver, self.placement.base_url_path()) {
            // --base-path is the way around servers that cannot be read.
            Err(_) if self.placement.base_path.is_some() => Ok(None),
            servers => Ok(Some(servers?).filter(|servers| !servers.is_empty()).map(Rc::from)),
        }
    }
}
