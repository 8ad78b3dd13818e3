//! Runs a user's SQL, which may read anything in the ledger and do nothing else.

use std::io;
use std::sync::Arc;

use rusqlite::ErrorCode;
use rusqlite::hooks::{AuthAction, AuthContext, Authorization};
use rusqlite::limits::Limit;
use rusqlite::types::{Value, ValueRef};

use super::Ledger;
use crate::error::{Error, Result, printed};
use crate::text::listed;

pub const VIEWS: &str = "runs, probes, marker_sightings, identities, findings, finding_periods, waivers, candidates, mutants, matrix, transitions, baselines, triages, endpoints, leads";

const STEPS_BETWEEN_DEADLINE_CHECKS: i32 = 10_000;
const SCHEMA_PRAGMAS: [&str; 5] = ["table_info", "table_xinfo", "table_list", "index_list", "index_info"];

pub struct Query<'q> {
    pub sql: &'q str,
    /// The parameters' values by name, without the leading `:`.
    pub parameters: &'q [(String, Value)],
    /// This is called between SQLite's steps, and its error ends the query.
    pub check_time: Arc<dyn Fn() -> Result<()> + Send + Sync>,
}

/// The names of the parameters that a query documents. Such a parameter is NULL if the user gives it no value.
pub fn optional_parameters(sql: &str) -> impl Iterator<Item = &str> {
    described_parameters(sql).map(|(name, _)| name)
}

/// The name and description of each parameter that a query documents on a line that starts with `-- :NAME`.
pub fn described_parameters(sql: &str) -> impl Iterator<Item = (&str, &str)> {
    sql.lines().filter_map(|line| {
        let described = line.trim_start().strip_prefix("--")?.trim_start().strip_prefix(':')?.trim_start();
        let name = described.split_whitespace().next()?;
        Some((name, described[name.len()..].trim()))
    })
}

pub trait RowSink {
    fn columns(&mut self, names: &[&str]) -> io::Result<()>;
    fn row(&mut self, values: &[ValueRef<'_>]) -> io::Result<()>;
}

impl Ledger {
    /// Runs a query from `queries/internal/` whose rows are printed as they are.
    pub fn stream<const N: usize>(
        self,
        sql: &str,
        parameters: [(&str, Value); N],
        sink: &mut dyn RowSink,
    ) -> Result<()> {
        let parameters = parameters.map(|(name, value)| (name.to_owned(), value));
        self.query(&Query { sql, parameters: &parameters, check_time: Arc::new(|| Ok(())) }, sink)
    }

    /// Consumes the ledger, because the authorizer and the time limit stay on its connection.
    pub fn query(mut self, query: &Query<'_>, sink: &mut dyn RowSink) -> Result<()> {
        if query.sql.contains('\0') {
            return Err(Error::new("the query has a NUL byte, where SQLite would stop reading", "save it as UTF-8"));
        }
        let reject = |error: rusqlite::Error| match (error.sqlite_error_code(), (query.check_time)()) {
            (Some(ErrorCode::OperationInterrupted), Err(overdue)) => overdue,
            _ => query_error(&error),
        };
        let check_time = query.check_time.clone();
        let overdue = move || check_time().is_err();
        self.connection.set_limit(Limit::SQLITE_LIMIT_ATTACHED, 0).map_err(reject)?;
        self.connection.authorizer(Some(allow_only_reading)).map_err(reject)?;
        self.connection.progress_handler(STEPS_BETWEEN_DEADLINE_CHECKS, Some(overdue)).map_err(reject)?;

        let mut statement = self.connection.prepare(query.sql).map_err(reject)?;
        if !statement.readonly() || statement.column_count() == 0 {
            return Err(read_only_error());
        }
        bind(&mut statement, query)?;
        let width = statement.column_count();
        printed(sink.columns(&statement.column_names().collect::<Vec<_>>()))?;
        let mut rows = statement.raw_query();
        while let Some(row) = rows.next().map_err(reject)? {
            let values: Vec<_> = (0..width).map(|index| row.get_ref_unwrap(index)).collect();
            if let failed @ Err(_) = sink.row(&values) {
                return printed(failed);
            }
        }
        Ok(())
    }
}

fn allow_only_reading(context: AuthContext<'_>) -> Authorization {
    match context.action {
        AuthAction::Select | AuthAction::Read { .. } | AuthAction::Recursive => Authorization::Allow,
        AuthAction::Function { function_name } if function_name != "load_extension" => Authorization::Allow,
        AuthAction::Pragma { pragma_name, .. }
            if SCHEMA_PRAGMAS.contains(&pragma_name.to_ascii_lowercase().as_str()) =>
        {
            Authorization::Allow
        }
        _ => Authorization::Deny,
    }
}

fn bind(statement: &mut rusqlite::Statement<'_>, query: &Query<'_>) -> Result<()> {
    let given = query.parameters;
    let wanted: Vec<String> = (1..=statement.parameter_count())
        .map(|index| statement.parameter_name(index).map_or_else(|| index.to_string(), |name| name[1..].to_owned()))
        .collect();
    if let Some((unused, _)) = given.iter().find(|(name, _)| !wanted.contains(name)) {
        return Err(Error::new(
            format!("the query has no parameter :{unused}"),
            if wanted.is_empty() {
                format!("write :{unused} in the query, or drop that --param")
            } else {
                format!("its parameters are {}", listed(&wanted))
            },
        ));
    }
    for (index, name) in wanted.iter().enumerate() {
        let value = given.iter().rfind(|(given, _)| given == name).map(|(_, value)| value);
        let value = value
            .or(optional_parameters(query.sql).any(|optional| optional == name).then_some(&Value::Null))
            .ok_or_else(|| {
            Error::new(format!("the query's parameter :{name} has no value"), format!("pass --param {name}=VALUE"))
        })?;
        statement.raw_bind_parameter(index + 1, value).map_err(|error| query_error(&error))?;
    }
    Ok(())
}

fn read_only_error() -> Error {
    Error::new(
        "the ledger is read-only here, and this statement is not a query",
        "write one SELECT; to keep its rows, redirect the output with --format csv or json",
    )
}

fn query_error(error: &rusqlite::Error) -> Error {
    let (code, message) = match error {
        rusqlite::Error::Empty => return Error::new("there is no query", "write one, such as: SELECT * FROM runs"),
        rusqlite::Error::MultipleStatement => {
            return Error::new("there is more than one statement", "run one query at a time");
        }
        rusqlite::Error::SqlInputError { error, msg, .. } => (Some(error.code), msg.clone()),
        other => (other.sqlite_error_code(), other.to_string()),
    };
    match code {
        Some(ErrorCode::AuthorizationForStatementDenied | ErrorCode::ReadOnly) => read_only_error(),
        _ if message.contains('\u{a0}') => {
            Error::new(message, "the query has a no-break space; retype it as a plain space")
        }
        _ if message.contains("```") => Error::new("the query is inside a Markdown code fence", "remove the ``` lines"),
        _ => Error::new(message, format!("the views are {VIEWS}; `PRAGMA table_info(runs)` lists a view's columns")),
    }
}
