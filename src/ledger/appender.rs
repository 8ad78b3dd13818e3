//! Adds a run's events to its hash chain and stores them, with one transaction for each batch.

use rusqlite::types::ValueRef;
use rusqlite::{Connection, TransactionBehavior};

use super::RowResult;
use super::chain::Chain;
use super::event::{DOCUMENT, Field, Fields};
use super::tables::{Tables, TextIds};

pub struct Appender {
    run_id: String,
    started_at: i64,
    run: Option<i64>,
    pub events: i64,
    chain: Chain,
    text_ids: TextIds,
}

impl Appender {
    pub fn new(run_id: String, started_at: i64) -> Self {
        Self { run_id, started_at, run: None, events: 0, chain: Chain::default(), text_ids: TextIds::default() }
    }

    /// After an error, nothing more may be appended: the chain has moved past what was stored.
    pub fn append<'e>(
        &mut self,
        connection: &mut Connection,
        batch: impl Iterator<Item = Fields<'e>>,
    ) -> RowResult<()> {
        let transaction = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
        let mut tables = Tables::new(&transaction, &mut self.text_ids)?;
        let run = match self.run {
            Some(run) => run,
            None => *self.run.insert(tables.add_run(&self.run_id, self.started_at)?),
        };
        for fields in batch {
            let digest;
            let mut content = fields.each_ref().map(Field::as_value);
            if let ValueRef::Text(json) = content[DOCUMENT] {
                digest = tables.add_document(json)?;
                content[DOCUMENT] = ValueRef::Blob(&digest);
            }
            tables.add_event(run, self.events, &content, self.chain.link(&content))?;
            self.events += 1;
        }
        tables.count_events(run, self.events)?;
        drop(tables);
        transaction.commit()
    }
}
